// The dialogs that send or delete a table, and add or delete some of its rows.

import { html, useContext, useState } from "../../vendor/preact-htm.js";
import { ValueInput } from "../../lib/conditions.js";
import { counted, keyText } from "../../lib/format.js";
import { Field, Select } from "../../lib/parts.js";
import { Change, Remedy } from "./change.js";
import { declaredDialect, DIALECT, DialectFields, givenDialect } from "./dialect.js";
import { stem } from "./names.js";
import { EFFECTS, Readers, useReaders } from "./readers.js";
import { tableCorrection } from "./schema.js";

const NAMED_KEYS = 10;
const SOURCES = [
  ["file", "A file"],
  ["typed", "One row, typed here"],
];

const pathOf = (dataset, table, ...more) => ["datasets", dataset.name, "tables", table, ...more];

/** `table` is the description of the one that the file is for, if it has one yet. */
function FileFields({ table, onFile, dialect, onDialect }) {
  const isDeclared = Object.keys(givenDialect(declaredDialect(table))).length > 0;
  return html`
    <${Field} label="File" hint="CSV, Excel, Parquet, JSON, SQLite or DuckDB.">
      <input type="file" onChange=${(event) => onFile(event.target.files[0])} />
    <//>
    <${DialectFields} dialect=${dialect} onChange=${onDialect} blank=${isDeclared ? "As before" : undefined} />
  `;
}

/** With a `table`, it replaces that one. */
export function SendTable({ dataset, table, ...rest }) {
  const [[file, setFile], [typed, setTyped], [dialect, setDialect]] = [useState(null), useState(null), useState({})];
  const name = table ?? typed ?? (file ? stem(file) : "");
  const stored = Object.hasOwn(dataset.tables, name) ? dataset.tables[name] : undefined;
  const readers = useReaders(dataset, name);
  const request = { method: "PUT", path: pathOf(dataset, name), query: givenDialect(dialect), form: [["file", file]] };
  return html`
    <${Change}
      title=${table ? `Replace ${table}` : "Add a table"}
      verb=${stored ? "Replace" : "Add"}
      remedy=${useContext(Remedy)}
      request=${file && name && !readers.loading ? request : null}
      ...${rest}
    >
      <${FileFields} table=${stored} onFile=${setFile} dialect=${dialect} onDialect=${setDialect} />
      ${
        !table &&
        html`<${Field} label="Table name" hint="Check its keys afterwards.">
          <input value=${name} onInput=${(event) => setTyped(event.target.value)} />
        <//>`
      }
      ${
        stored?.rows > 0 &&
        html`<p class="notice warn">
          The file takes the place of the ${counted(stored.rows, "row")} in ${name}. Its keys and your corrections stay.
        </p>`
      }
      <${Readers} reply=${readers} table=${name} effect=${EFFECTS.file} />
    <//>
  `;
}

export function DialectForm({ dataset, table, ...rest }) {
  const [dialect, setDialect] = useState(declaredDialect(dataset.tables[table]));
  // Null withdraws a declaration.
  const fields = { ...Object.fromEntries(DIALECT.map((field) => [field, null])), ...givenDialect(dialect) };
  return html`
    <${Change} title=${`How files of ${table} are read`} request=${tableCorrection(dataset, table, fields)} ...${rest}>
      <${DialectFields} dialect=${dialect} onChange=${setDialect} />
      <p class="muted">This holds for the next files. To read the stored rows in another way, send their file again.</p>
    <//>
  `;
}

/** The models that it breaks are named first, so the one confirmation is enough. */
export function DeleteTable({ dataset, table, ...rest }) {
  const links = dataset.foreign_keys.filter((link) => link.table === table || link.references === table);
  const readers = useReaders(dataset, table);
  const request = { method: "DELETE", path: pathOf(dataset, table), query: { force: readers.data?.total > 0 || null } };
  return html`
    <${Change} title=${`Delete the table ${table}?`} verb="Delete" danger request=${readers.loading ? null : request} ...${rest}>
      <p>
        This deletes its ${counted(dataset.tables[table].rows, "row")} and the ${counted(links.length, "foreign key")}
        ${" "}that it is in, and cannot be undone. The rows of other tables stay.
      </p>
      <${Readers} reply=${readers} table=${table} effect=${EFFECTS.table} />
    <//>
  `;
}

export function AddRows({ dataset, table, ...rest }) {
  const [[source, setSource], [file, setFile]] = [useState("file"), useState(null)];
  const [[dialect, setDialect], [row, setRow]] = [useState({}), useState({})];
  const { columns, primary_key } = dataset.tables[table];
  const readers = useReaders(dataset, table);
  const filled = Object.entries(row).filter(([, text]) => text !== "");
  const body =
    source === "file"
      ? file && { query: givenDialect(dialect), form: [["file", file]] }
      : filled.length > 0 && { json: [Object.fromEntries(filled)] };
  const request = body && !readers.loading ? { path: pathOf(dataset, table, "rows"), ...body } : null;
  const cell = ([name, column]) => html`
    <${Field} key=${name} label=${name}>
      <${ValueInput}
        column=${column}
        blank=""
        value=${Object.hasOwn(row, name) ? row[name] : ""}
        onChange=${(text) => setRow({ ...row, [name]: text })}
      />
    <//>
  `;
  function choose(chosen) {
    setFile(null);
    setSource(chosen);
  }
  return html`
    <${Change} title=${`Add rows to ${table}`} verb="Add" request=${request} remedy=${useContext(Remedy)} ...${rest}>
      <${Field} label="From"><${Select} options=${SOURCES} value=${source} onChange=${choose} /><//>
      ${
        source === "file"
          ? html`<${FileFields} table=${dataset.tables[table]} onFile=${setFile} dialect=${dialect} onDialect=${setDialect} />`
          : html`<div class="field-pair">${Object.entries(columns).map(cell)}</div>`
      }
      <p class="muted">
        ${
          primary_key?.length
            ? `A row whose ${primary_key.join(" and ")} is stored already is updated, and keeps the columns that are left out.`
            : "The table has no primary key, so every row is added, even one that is stored already."
        }
      </p>
      <${Readers} reply=${readers} table=${table} effect=${EFFECTS.rows} />
    <//>
  `;
}

export function DeleteRows({ dataset, table, keys, ...rest }) {
  const readers = useReaders(dataset, table);
  const request = readers.loading ? null : { path: pathOf(dataset, table, "rows", "delete"), json: { keys } };
  const named = keys.slice(0, NAMED_KEYS).map(keyText).join(", ") + (keys.length > NAMED_KEYS ? " and more" : "");
  return html`
    <${Change} title=${`Delete ${counted(keys.length, "row")} of ${table}?`} verb="Delete" danger request=${request} ...${rest}>
      <p>This deletes ${named}, and cannot be undone. The rows of other tables stay.</p>
      <${Readers} reply=${readers} table=${table} effect=${EFFECTS.rows} />
    <//>
  `;
}
