// Actions that say what they will do, and ask first.

import { html, useState } from "../vendor/preact-htm.js";
import { call, useAction } from "./api.js";
import { useMayWrite } from "./key.js";
import { Curl, Dialog, Field, Select } from "./parts.js";
import { Failure } from "./states.js";

/** It does `work(request)` to `what`, which its button calls `noun`. `fields` stand under its text. */
function Confirmation({ verb, what, noun = "the model", request, work = call, tone = "primary", fields, onClose, children }) {
  const action = useAction();
  return html`
    <${Dialog} title=${`${verb} ${what}?`} onClose=${onClose}>
      <p>${children}</p>
      ${fields}
      <${Failure} error=${action.error} />
      <div class="row">
        <button type="button" class=${tone} disabled=${action.busy} onClick=${() => action.run(() => work(request).then(onClose))}>
          ${verb} ${noun}
        </button>
        <${Curl} request=${request} about=${verb} />
      </div>
    <//>
  `;
}

/** The button that opens a confirmation. The read key gets it only if the request changes nothing. */
export function Confirmed({ label, ...props }) {
  const [open, setOpen] = useState(false);
  const { verb, what, noun, request } = props;
  if (!useMayWrite() && request.method) return null;
  return html`
    <button type="button" aria-label=${noun && `${verb} ${what}`} onClick=${() => setOpen(true)}>${label || verb}</button>
    ${open && html`<${Confirmation} ...${props} onClose=${() => setOpen(false)} />`}
  `;
}

const PROMOTIONS = [
  ["if_not_worse", "Unless it is worse"],
  ["never", "Only when I promote it"],
  ["always", "Always"],
];

/** The job then shows above every page. */
export function RetrainDialog({ model, onClose }) {
  const [promote, setPromote] = useState("if_not_worse");
  const ready = model.status === "ready";
  const promotion = html`<${Field} label="The new version goes live">
    <${Select} options=${PROMOTIONS} value=${promote} onChange=${setPromote} />
  <//>`;
  const request = { path: ["models", model.name, "retrain"], json: { promote } };
  return html`<${Confirmation} verb="Retrain" what=${model.name} request=${request} fields=${ready && promotion} onClose=${onClose}>
    The same question is learnt from today's
    data.${ready && " This version serves meanwhile, and is kept. With nothing new to learn from, none is made."}
  <//>`;
}
