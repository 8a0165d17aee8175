// Making a model from an exported file.

import { html, useState } from "../../vendor/preact-htm.js";
import { call, useAction, useReply } from "../../lib/api.js";
import { Curl, Dialog, Field, Select } from "../../lib/parts.js";
import { go, to } from "../../lib/routes.js";
import { Failure } from "../../lib/states.js";

export function ImportDialog({ onClose }) {
  const datasets = useReply({ path: ["datasets"], query: { limit: 1000 } });
  const [fields, setFields] = useState({ name: "", dataset: "", file: null });
  const action = useAction();
  const change = (changes) => setFields((old) => ({ ...old, ...changes }));
  const request = { path: ["model-imports"], form: Object.entries(fields).filter(([, value]) => value) };
  const options = [["", "None"], ...(datasets.data?.items ?? []).map(({ name }) => name)];

  function pick(event) {
    const [file] = event.target.files;
    change({ file, name: fields.name || (file?.name.replace(/\.kinwise$/, "") ?? "") });
  }

  function submit(event) {
    event.preventDefault();
    action.run(async () => go(to.model((await call(request)).name)));
  }

  return html`
    <${Dialog} title="Import a model" onClose=${onClose}>
      <form class="stack" onSubmit=${submit}>
        <${Field} label="Model file" hint="Import only files that you trust.">
          <input class="model-file" type="file" required onChange=${pick} />
        <//>
        <${Field} label="Name">
          <input required value=${fields.name} onInput=${(event) => change({ name: event.target.value })} />
        <//>
        <${Field}
          label="Dataset"
          hint="The tables that it will read. With none, it predicts only whole examples that are sent to it."
        >
          <${Select} options=${options} value=${fields.dataset} onChange=${(dataset) => change({ dataset })} />
        <//>
        <${Failure} error=${action.error ?? datasets.error} />
        <div class="row">
          <button class="primary" disabled=${action.busy}>Import</button>
          <${Curl} request=${request} about="Import" />
        </div>
      </form>
    <//>
  `;
}
