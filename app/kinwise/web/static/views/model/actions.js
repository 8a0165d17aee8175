// What can be done to a model as a whole.

import { html, useContext } from "../../vendor/preact-htm.js";
import { call, download, useAction } from "../../lib/api.js";
import { Confirmed } from "../../lib/confirm.js";
import { isUnderWay } from "../../lib/following.js";
import { MayWrite } from "../../lib/key.js";
import { Subject } from "../../lib/messages.js";
import { go, to } from "../../lib/routes.js";
import { Failure } from "../../lib/states.js";
import { ReportButton } from "./report.js";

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

export function Actions({ model }) {
  const { retrain } = useContext(Subject);
  const path = ["models", model.name];
  const ready = model.status === "ready";
  const save = (request) => download(request, request.output);
  const remove = (request) => call(request).then(() => go(to.models(), { replace: true }));
  return html`
    ${
      model.dataset &&
      !isUnderWay(model) &&
      html`<${MayWrite}>
        <button type="button" onClick=${retrain}>Retrain</button>
        <a class="button" title="Open the training form with its choices" href=${to.train(model.dataset, { like: model.name })}>Adjust</a>
      <//>`
    }
    <${ReportButton} model=${model} />
    ${
      ready &&
      html`<${Confirmed}
        verb="Export"
        what=${model.name}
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
    <${Confirmed} verb="Delete" tone="danger" what=${model.name} request=${{ method: "DELETE", path }} work=${remove}>
      The model is deleted for good, with all its versions, and any training of it stops. No dataset is changed.
    <//>
  `;
}
