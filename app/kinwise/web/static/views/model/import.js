// Making a model from an exported file.

import { html, useState } from "../../vendor/preact-htm.js";
import { call, useAction, useReply } from "../../lib/api.js";
import { isReplaceable } from "../../lib/messages.js";
import { Curl, Dialog, Field, Select } from "../../lib/parts.js";
import { go, to } from "../../lib/routes.js";
import { Failure } from "../../lib/states.js";
import { freeName, NameField } from "../dataset/names.js";

// An export starts with 16 bytes that mark it, 4 of its format, and 8 of the length of the description that follows.
const LENGTH_AT = 20;
const HEADER = 28;
const LONGEST_DESCRIPTION = 50_000_000;

/** The dataset that the file's model read. Whatever is wrong with the file is left for the service to say. */
async function datasetOf(file) {
  try {
    const length = Number(new DataView(await file.slice(0, HEADER).arrayBuffer()).getBigUint64(LENGTH_AT, true));
    if (length > LONGEST_DESCRIPTION) return undefined;
    return JSON.parse(await file.slice(HEADER, HEADER + length).text()).model.request.dataset;
  } catch {
    return undefined;
  }
}

/** A browser adds " (1)" to the name of a second download. */
function nameOf(file) {
  const stem = file.name.replace(/( ?\(\d+\))?(\.kinwise)?( ?\(\d+\))?$/i, "");
  return /^[A-Za-z0-9][\w.-]{0,63}$/.test(stem) ? stem : freeName(stem, [], "model");
}

export function ImportDialog({ onClose }) {
  const datasets = useReply({ path: ["datasets"], query: { limit: 1000 } });
  // The name and the dataset follow the file until they are chosen.
  const [state, setState] = useState({});
  const action = useAction();
  const names = (datasets.data?.items ?? []).map(({ name }) => name);
  const { file, origin, name = file ? nameOf(file) : "", dataset = names.includes(origin) ? origin : "" } = state;
  const request = { path: ["model-imports"], form: Object.entries({ name, dataset, file }).filter(([, value]) => value) };

  function change(changes) {
    action.forget();
    setState((old) => ({ ...old, ...changes }));
  }

  async function pick(event) {
    const [picked] = event.target.files;
    change({ file: picked, origin: picked && (await datasetOf(picked)) });
  }

  const send = (query) => action.run(async () => go(to.model((await call({ ...request, query })).name)));

  function submit(event) {
    event.preventDefault();
    send();
  }

  const absent = origin && datasets.data && !names.includes(origin) ? ` Its own, ${origin}, is not here.` : "";
  return html`
    <${Dialog} title="Import a model" onClose=${onClose}>
      <form class="stack" onSubmit=${submit}>
        <${Field} label="Model file" hint="Import only files that you trust.">
          <input class="model-file" type="file" required onChange=${pick} />
        <//>
        <${NameField} label="Name" value=${name} onChange=${(typed) => change({ name: typed })} />
        <${Field}
          label="Dataset"
          hint=${`The tables that it will read. With none, it predicts only whole examples that a program sends.${absent}`}
        >
          <${Select} options=${[["", "None"], ...names]} value=${dataset} onChange=${(chosen) => change({ dataset: chosen })} />
        <//>
        <${Failure} error=${action.error ?? datasets.error}>
          ${isReplaceable(action.error) && html`<button type="button" onClick=${() => send({ replace: true })}>Replace it</button>`}
        <//>
        <div class="row">
          <button class="primary" disabled=${action.busy || !file}>Import</button>
          <${Curl} request=${request} about="Import" />
        </div>
      </form>
    <//>
  `;
}
