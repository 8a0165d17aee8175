// Retraining, exporting and deleting a model. Each says what it will do, and asks first.

import { html, useState } from "../../vendor/preact-htm.js";
import { call, download, useAction } from "../../lib/api.js";
import { isTraining } from "../../lib/model-frame.js";
import { Curl, Dialog, Field, Select } from "../../lib/parts.js";
import { go, to } from "../../lib/routes.js";
import { Failure } from "../../lib/states.js";

/** It acts on the model, or with `what` on that. `fields` stand under its text. */
export function Confirmed({ verb, label, model, what, request, work, tone = "primary", fields, children }) {
  const [open, setOpen] = useState(false);
  const action = useAction();
  const confirm = () => action.run(() => work(request).then(() => setOpen(false)));
  return html`
    <button type="button" aria-label=${what && `${verb} ${what}`} onClick=${() => setOpen(true)}>${label || verb}</button>
    ${
      open &&
      html`
        <${Dialog} title=${`${verb} ${what ?? model.name}?`} onClose=${() => setOpen(false)}>
          <p>${children}</p>
          ${fields}
          <${Failure} error=${action.error} />
          <div class="row">
            <button type="button" class=${tone} disabled=${action.busy} onClick=${confirm}>
              ${verb} ${what ? "this version" : "the model"}
            </button>
            <${Curl} request=${request} about=${verb} />
          </div>
        <//>
      `
    }
  `;
}

function AttributesFile({ model }) {
  const saving = useAction();
  const request = { path: ["models", model.name, "attributes"], query: { format: "parquet" } };
  return html`
    <button
      type="button"
      title="What the model sees of each row, as Parquet"
      disabled=${saving.busy}
      onClick=${() => saving.run(() => download(request, `${model.name}-attributes.parquet`))}
    >
      ↓ Attributes
    </button>
    <${Failure} error=${saving.error} />
  `;
}

const PROMOTIONS = [
  ["if_not_worse", "Unless it is worse"],
  ["never", "Only when I promote it"],
  ["always", "Always"],
];

export function Actions({ model, reload }) {
  const path = ["models", model.name];
  const ready = model.status === "ready";
  const [promote, setPromote] = useState("if_not_worse");
  const promotion = html`<${Field} label="The new version goes live">
    <${Select} options=${PROMOTIONS} value=${promote} onChange=${setPromote} />
  <//>`;
  async function retrain(request) {
    const { job } = await call(request);
    if (ready) go(to.model(model.name, null, { job }));
    else reload();
  }
  const save = (request) => download(request, request.output);
  const remove = (request) => call(request).then(() => go(to.models(), { replace: true }));
  return html`
    ${
      model.dataset &&
      !isTraining(model) &&
      html`<${Confirmed}
        verb="Retrain"
        model=${model}
        request=${{ path: [...path, "retrain"], json: { promote } }}
        fields=${ready && promotion}
        work=${retrain}
      >
        The same request is trained on today's
        data.${ready && " This version serves meanwhile, and is kept. With nothing new to learn from, none is made."}
      <//>`
    }
    ${
      ready &&
      html`<${Confirmed}
        verb="Export"
        model=${model}
        request=${{ path: [...path, "export"], output: `${model.name}.kinwise` }}
        work=${save}
      >
        ${
          model.item_table
            ? "The file holds no rows. Once imported, it reads the history from the dataset that it is given."
            : html`<strong>The file holds real rows:</strong>
                ${" the key, target and attributes of every training example. Guard it as you guard the data."}`
        }
      <//>`
    }
    ${ready && model.dataset && !model.item_table && html`<${AttributesFile} model=${model} />`}
    <${Confirmed} verb="Delete" tone="danger" model=${model} request=${{ method: "DELETE", path }} work=${remove}>
      The model is deleted for good, with all its versions, and any training of it stops. No dataset is changed.
    <//>
  `;
}
