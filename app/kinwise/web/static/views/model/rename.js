// Giving a segment a name.

import { html, useState } from "../../vendor/preact-htm.js";
import { call, useAction } from "../../lib/api.js";
import { useMayWrite } from "../../lib/key.js";
import { Curl, Dialog, Field } from "../../lib/parts.js";
import { Failure } from "../../lib/states.js";

const LONGEST = 80;

function Form({ model, segment, onDone }) {
  const [name, setName] = useState(segment.name);
  const action = useAction();
  const path = ["models", model.name, "segments", segment.label];
  const request = { method: "PATCH", path, json: { name: name.trim() || null } };
  function save(event) {
    event.preventDefault();
    action.run(() => call(request).then(onDone));
  }
  const hint = "It stays through retraining for as long as the segment does. Leave it empty for a generated name.";
  return html`
    <form class="stack" onSubmit=${save}>
      <${Field} label="Name" hint=${hint}>
        <input autofocus maxlength=${LONGEST} value=${name} onInput=${(event) => setName(event.target.value)} />
      <//>
      <${Failure} error=${action.error} />
      <div class="row">
        <button class="primary" disabled=${action.busy}>Save the name</button>
        <${Curl} request=${request} about="Rename" />
      </div>
    </form>
  `;
}

export function Rename({ model, segment, onRenamed }) {
  const [open, setOpen] = useState(false);
  if (!useMayWrite()) return null;
  const title = `Rename segment ${segment.label}`;
  function done() {
    setOpen(false);
    onRenamed();
  }
  return html`
    <button type="button" class="quiet" aria-label=${title} onClick=${() => setOpen(true)}>Rename</button>
    ${
      open &&
      html`<${Dialog} title=${title} onClose=${() => setOpen(false)}>
        <${Form} model=${model} segment=${segment} onDone=${done} />
      <//>`
    }
  `;
}
