// The dialog in which any change to a dataset is confirmed, and those that send a table or delete it all.

import { html, useState } from "../../vendor/preact-htm.js";
import { call, useAction } from "../../lib/api.js";
import { counted } from "../../lib/format.js";
import { Curl, Dialog, Field } from "../../lib/parts.js";
import { Failure } from "../../lib/states.js";
import { stem } from "./names.js";

/** A button that opens a form. The form is `children(close)`, and starts afresh each time. */
export function Opener({ label, children, ...rest }) {
  const [open, setOpen] = useState(false);
  return html`
    <button type="button" ...${rest} onClick=${() => setOpen(true)}>${label}</button>
    ${open && children(() => setOpen(false))}
  `;
}

/** Sends `request`, which is null until the form is complete, and then calls `onDone`. */
export function Change({ title, verb = "Save", danger, request, onDone, onClose, children }) {
  const sending = useAction();

  function submit(event) {
    event.preventDefault();
    const dialog = event.target.closest("dialog");
    if (sending.busy) return;
    sending.run(async () => {
      await call(request);
      dialog.close();
      onDone();
    });
  }

  return html`
    <${Dialog} title=${title} onClose=${onClose}>
      <form class="stack" onSubmit=${submit}>
        ${children}
        <${Failure} error=${sending.error} />
        <div class="row">
          <button class=${danger ? "danger" : "primary"} disabled=${!request}>${verb}</button>
          ${request && html`<${Curl} request=${request} about=${verb} />`}
          ${sending.busy && html`<span class="spinner" role="status" aria-label="Working"></span>`}
        </div>
      </form>
    <//>
  `;
}

/** With a `table`, it replaces that one. */
export function SendTable({ dataset, table, ...rest }) {
  const [file, setFile] = useState(null);
  const [typed, setTyped] = useState(null);
  const name = table ?? typed ?? (file ? stem(file) : "");
  const replaces = Object.hasOwn(dataset.tables, name);
  const request =
    file && name ? { method: "PUT", path: ["datasets", dataset.name, "tables", name], form: [["file", file]] } : null;
  return html`
    <${Change}
      title=${table ? `Replace ${table}` : "Add a table"}
      verb=${replaces ? "Replace" : "Add"}
      request=${request}
      ...${rest}
    >
      <${Field} label="File" hint="CSV, Excel, Parquet, JSON or SQLite.">
        <input type="file" onChange=${(event) => setFile(event.target.files[0])} />
      <//>
      ${
        !table &&
        html` <${Field}
          label="Table name"
          hint="Check its keys afterwards: once a schema lists keys, no more are guessed."
          ><input value=${name} onInput=${(event) => setTyped(event.target.value)} />
        <//>`
      }
      ${
        replaces &&
        html`<p class="notice warn">
          The file takes the place of the ${counted(dataset.tables[name].rows, "row")} in ${name}. Its keys and your
          corrections stay.
        </p>`
      }
    <//>
  `;
}

/** `models` is the page of the dataset's models. They go only if the user has seen and accepted that. */
export function DeleteDataset({ dataset, models, ...rest }) {
  const [cascade, setCascade] = useState(false);
  const request = { method: "DELETE", path: ["datasets", dataset.name], query: { cascade: cascade || null } };
  return html`
    <${Change}
      title=${`Delete ${dataset.name}?`}
      verb="Delete for good"
      danger
      request=${cascade || !models?.total ? request : null}
      ...${rest}
    >
      <p>This deletes its ${counted(Object.keys(dataset.tables).length, "table")}, and cannot be undone.</p>
      ${
        models?.total > 0 &&
        html`
          <label class="notice warn row">
            <input type="checkbox" checked=${cascade} onChange=${(event) => setCascade(event.target.checked)} />
            Also delete its ${counted(models.total, "model")}: ${models.items.map(({ name }) => name).join(", ")}
          </label>
        `
      }
    <//>
  `;
}
