// The dialog in which any change to a dataset is confirmed, and those that send a table, delete one or delete them all.

import { html, useRef, useState } from "../../vendor/preact-htm.js";
import { call, useAction } from "../../lib/api.js";
import { counted } from "../../lib/format.js";
import { Curl, Dialog, Field } from "../../lib/parts.js";
import { Failure, Sentence } from "../../lib/states.js";
import { stem } from "./names.js";

/** A button that opens a form. The form is `children(close)`, and starts afresh each time. */
export function Opener({ label, children, ...rest }) {
  const [open, setOpen] = useState(false);
  return html`
    <button type="button" ...${rest} onClick=${() => setOpen(true)}>${label}</button>
    ${open && children(() => setOpen(false))}
  `;
}

const Outdated = ({ onReload }) => html`
  <div class="notice error row spread" role="alert">
    <span>Someone has changed this dataset's schema since the page was loaded, so nothing was saved.</span>
    <button type="button" onClick=${onReload}>Show the current schema</button>
  </div>
`;

/** The service's cause, with a button in place of its last sentence, which says how to force a request. */
const Forcible = ({ error, verb, onForce }) => html`
  <div class="notice error stack" role="alert">
    <span><${Sentence} text=${error.detail.replace(/ To [^.]*\?force=true[^.]*\.$/, "")} /></span>
    <div><button type="button" class="danger" onClick=${onForce}>${verb} anyway</button></div>
  </div>
`;

/** Sends `request`, which is null until the form is complete, and then calls `onDone`, which reloads the page. */
export function Change({ title, verb = "Save", danger, request, onDone, onClose, children }) {
  const sending = useAction();
  const form = useRef();
  const { error } = sending;

  function finish() {
    form.current?.closest("dialog").close();
    onDone();
  }

  function send(query) {
    if (sending.busy) return;
    sending.run(() => call({ ...request, query: { ...request.query, ...query } }).then(finish));
  }

  function submit(event) {
    event.preventDefault();
    send();
  }

  function refusal() {
    if (error?.code === "stale_schema") return html`<${Outdated} onReload=${finish} />`;
    if (error?.forcible) return html`<${Forcible} error=${error} verb=${verb} onForce=${() => send({ force: true })} />`;
    return html`<${Failure} error=${error} />`;
  }

  // Consent is to the cause that is shown, and so does not pass to another file or name.
  const forget = () => error?.forcible && sending.run(() => {});

  return html`
    <${Dialog} title=${title} onClose=${onClose}>
      <form class="stack" ref=${form} onSubmit=${submit} onInput=${forget}>
        ${children} ${refusal()}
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
      <${Field} label="File" hint="CSV, Excel, Parquet, JSON, SQLite or DuckDB.">
        <input type="file" onChange=${(event) => setFile(event.target.files[0])} />
      <//>
      ${
        !table &&
        html`<${Field} label="Table name" hint="Check its keys afterwards.">
          <input value=${name} onInput=${(event) => setTyped(event.target.value)} />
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

export function DeleteTable({ dataset, table, ...rest }) {
  const links = dataset.foreign_keys.filter((link) => link.table === table || link.references === table);
  const request = { method: "DELETE", path: ["datasets", dataset.name, "tables", table] };
  return html`
    <${Change} title=${`Delete the table ${table}?`} verb="Delete" danger request=${request} ...${rest}>
      <p>
        This deletes its ${counted(dataset.tables[table].rows, "row")} and the ${counted(links.length, "foreign key")}
        ${" "}that it is in, and cannot be undone. The rows of other tables stay.
      </p>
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
