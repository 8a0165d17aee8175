// Making a dataset from files that are dropped or chosen.

import { html, useRef, useState } from "../../vendor/preact-htm.js";
import { call, useAction } from "../../lib/api.js";
import { counted, number } from "../../lib/format.js";
import { Card, Curl, Field, Select, Warnings } from "../../lib/parts.js";
import { go, to } from "../../lib/routes.js";
import { Failure, Loading } from "../../lib/states.js";
import { Diagram } from "./diagram.js";
import { DialectFields, dialectText, givenDialect, isOfDialect } from "./dialect.js";
import { freeName, NameField, stem } from "./names.js";
import { quotedIn } from "./remedies.js";
import { sizeText } from "./schema.js";

const FOLDER = { detail: "A folder cannot be sent. Open it and drop its files, or drop it as a zip archive." };

const DELIMITED = /\.(csv|tsv|tab|psv|txt)(\.gz)?$/i;

const bytesText = (bytes) =>
  bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${number(Math.round(bytes / 1e5) / 10)} MB`;

function DropZone({ onFiles }) {
  const input = useRef();
  const [state, setState] = useState("idle");

  function hover(event) {
    event.preventDefault();
    setState("over");
  }

  function drop(event) {
    event.preventDefault();
    const folder = [...event.dataTransfer.items].some((item) => item.webkitGetAsEntry()?.isDirectory);
    setState(folder ? "refused" : "idle");
    if (!folder) onFiles([...event.dataTransfer.files]);
  }

  function choose({ target }) {
    setState("idle");
    onFiles([...target.files]);
    target.value = "";
  }

  return html`
    <div
      class="drop-zone ${state}"
      role="group"
      aria-label="Drop zone"
      ondragover=${hover}
      ondragleave=${() => setState("idle")}
      ondrop=${drop}
    >
      <h3>Drop your files here, all of them together</h3>
      <p class="muted">CSV, Excel, Parquet, JSON, SQLite or DuckDB, also in zip or gzip</p>
      <button type="button" onClick=${() => input.current.click()}>Choose files</button>
      <input type="file" multiple hidden ref=${input} onChange=${choose} />
    </div>
    ${state === "refused" && html`<${Failure} error=${FOLDER} />`}
  `;
}

const ChosenFiles = ({ files, onRemove }) => html`
  <ul class="chosen-files row wrap" aria-label="Chosen files">
    ${files.map(
      (file) => html`
        <li class="row" key=${file.name}>
          <span class="clip" title=${file.name}>${file.name}</span><small>${bytesText(file.size)}</small>
          <button type="button" class="quiet" aria-label=${`Remove ${file.name}`} onClick=${() => onRemove(file)}>
            ×
          </button>
        </li>
      `,
    )}
  </ul>
`;

/** `dialects` is a Map, by table. The fields are those of the one `table`. */
function Reading({ tables, table, dialects, onTable, onChange, box }) {
  const set = [...dialects].map(([name, each]) => [name, dialectText(givenDialect(each))]).filter(([, text]) => text);
  return html`
    <details class="reading" ref=${box}>
      <summary>How to read the files${set.map(([name, text]) => ` · ${name}: ${text}`)}</summary>
      <div class="stack">
        <${Field} label="Table"><${Select} options=${tables} value=${table} onChange=${onTable} /><//>
        <${DialectFields} dialect=${dialects.get(table) ?? {}} onChange=${(each) => onChange(new Map(dialects).set(table, each))} />
      </div>
    </details>
  `;
}

const Preview = ({ dataset, remedy }) => html`
  <section class="stack" aria-label="Preview">
    <p role="status"><b>${sizeText(dataset)}.</b> Nothing is stored yet, and any guess can be corrected afterwards.</p>
    <${Diagram} dataset=${dataset} />
    <${Warnings} warnings=${dataset.warnings} remedy=${remedy} />
  </section>
`;

/** `taken` lists the names in use. */
export function Upload({ taken }) {
  const [{ files, schema, preview }, setChosen] = useState({ files: [] });
  const [typed, setTyped] = useState(null);
  const [[dialects, setDialects], [reading, setReading]] = [useState(new Map()), useState(null)];
  const [sending, box] = [useAction(), useRef()];
  const name = typed ?? freeName(files.length ? stem(files[0]) : "", taken, "dataset");
  const given = [...dialects].map(([table, each]) => [table, givenDialect(each)]).filter(([, each]) => Object.keys(each).length);
  const form = [
    ["name", name],
    ...files.map((file) => ["files", file]),
    ...(schema ? [["schema", schema]] : []),
    ...(given.length ? [["dialects", JSON.stringify(Object.fromEntries(given))]] : []),
  ];
  const request = { path: ["datasets"], form };
  // The tables in an archive or a workbook are known only once a preview or a refusal has named them.
  const found = preview ? Object.keys(preview.tables) : files.filter((file) => DELIMITED.test(file.name)).map(stem);
  const tables = [...new Set([...found, ...dialects.keys(), sending.error?.table, reading].filter(Boolean))];

  const change = (fields) => sending.run(() => setChosen({ files, schema, ...fields }));
  const add = (more) =>
    change({ files: [...files.filter((old) => !more.some((file) => file.name === old.name)), ...more] });

  function remove(gone) {
    const left = files.filter((file) => file !== gone);
    setDialects(new Map([...dialects].filter(([table]) => left.some((file) => stem(file) === table))));
    setReading(null);
    change({ files: left, schema: left.length ? schema : null });
  }

  function read(changed) {
    setDialects(changed);
    setReading(reading ?? tables[0]);
    setChosen({ files, schema });
  }

  function remedy(message) {
    const table = message?.table ?? quotedIn(message?.detail ?? "", tables)[0];
    function reveal() {
      setReading(table);
      box.current.open = true;
      box.current.querySelector("input").focus();
    }
    return table && isOfDialect(message) && html`<button type="button" onClick=${reveal}>Say how to read ${table}</button>`;
  }

  function submit(event) {
    event.preventDefault();
    sending.run(async () => {
      if (event.submitter?.name !== "preview") return go(to.dataset((await call(request)).name));
      const preview = await call({ ...request, query: { dry_run: true } });
      setChosen((now) => (now.files === files ? { ...now, preview } : now));
    });
  }

  return html`
    <${Card} title="New dataset">
      <form class="stack" onSubmit=${submit}>
        <${DropZone} onFiles=${(more) => sending.busy || add(more)} />
        ${
          files.length > 0 &&
          html`
            <fieldset class="bare stack" disabled=${sending.busy}>
              <${ChosenFiles} files=${files} onRemove=${remove} />
              <div class="field-pair">
                <${NameField} label="Dataset name" value=${name} onChange=${setTyped} />
                <${Field} label="Schema (optional)" hint="JSON or SQL. What it leaves out is inferred.">
                  <input
                    type="file"
                    accept=".json,.sql"
                    onChange=${(event) => change({ schema: event.target.files[0] })}
                  />
                <//>
              </div>
              ${
                tables.length > 0 &&
                html`<${Reading} ...${{ tables, dialects, box }} table=${reading ?? tables[0]} onTable=${setReading} onChange=${read} />`
              }
              <div class="row">
                <button class="primary">Create dataset</button>
                <button name="preview">Preview</button>
                <${Curl} request=${request} about="Create dataset" />
              </div>
            </fieldset>
          `
        }
        ${sending.busy && html`<${Loading} label=${`Sending and reading ${counted(files.length, "file")}`} />`}
        <${Failure} error=${sending.error}>${remedy(sending.error)}<//>
        ${preview && html`<${Preview} dataset=${preview} remedy=${remedy} />`}
      </form>
    <//>
  `;
}
