// The controls that do what a dataset's warning or error asks for.

import { html } from "../../vendor/preact-htm.js";
import { to } from "../../lib/routes.js";
import { Opener } from "./change.js";
import { KindForm } from "./columns.js";
import { isOfDialect } from "./dialect.js";
import { AddLinkForm, NoLinksForm, PrimaryKeyForm, TimeForm } from "./keys.js";
import { AddRows, SendTable } from "./tables.js";

/** Those of the `names` that a text quotes, in its order. A warning has no fields that say what it is about. */
export function quotedIn(text, names) {
  const place = (name) => text.indexOf(name.includes("'") ? `"${name}"` : `'${name}'`);
  return names.filter((name) => place(name) >= 0).toSorted((a, b) => place(a) - place(b));
}

// The rows that these speak of were kept, and are to be removed if they are no data.
const OF_A_ROW = ["total_row", "note_as_row", "units_row"];

/** A message's forms, as [label, Form, its props]. */
function formsOf(message, dataset, table, others) {
  const { code, detail = "" } = message;
  const said = (pattern) => pattern.test(`${code} ${detail}`);
  const link = (name) => [`Link ${name} to a table`, AddLinkForm, { table: name }];
  if (code === "unfilled_table") return [["Send its file", SendTable]];
  if (code === "unlinked_tables") return [...[table, ...others].slice(0, 3).map(link), ["They are not linked", NoLinksForm]];
  if (code === "orphan_rows") return [[`Add rows to ${others[0] ?? table}`, AddRows, { table: others[0] ?? table }]];
  const columns = Object.keys(dataset.tables[table].columns);
  const name = columns.includes(message.column) ? message.column : quotedIn(detail.replace(`'${table}'`, ""), columns)[0];
  const ofKeys = [
    said(/primary_key|duplicate_key|missing_key/) && ["Change the primary key", PrimaryKeyForm],
    said(/foreign_key/) && link(table),
    said(/time_column|end_column/) && !said(/dates_as_/) && ["Change the time column", TimeForm],
  ].filter(Boolean);
  if (ofKeys.length) return ofKeys;
  const column = name !== undefined && !isOfDialect(message) && [`Correct the column ${name}`, KindForm, { name }];
  const isOfFile = !column || said(/\b(send|save)\b/i);
  return [column, isOfFile && ["Send the file again", SendTable]].filter(Boolean);
}

/** With `schemaOnly`, as in the dialog of a file that was refused, only corrections to the schema are offered. */
export function Remedies({ message, dataset, onDone, schemaOnly }) {
  const [first, ...others] = quotedIn(message.detail ?? "", Object.keys(dataset.tables));
  const table = Object.hasOwn(dataset.tables, message.table ?? "") ? message.table : first;
  if (table === undefined) return null;
  const forms = formsOf(message, dataset, table, others).filter(([, Form]) => !schemaOnly || ![SendTable, AddRows].includes(Form));
  return html`
    ${forms.map(
      ([label, Form, more]) => html`
        <${Opener} key=${label} label=${label}>
          ${(close) => html`<${Form} dataset=${dataset} table=${table} ...${more} onDone=${onDone} onClose=${close} />`}
        <//>
      `,
    )}
    ${OF_A_ROW.includes(message.code) && html`<a class="button" href=${to.dataset(dataset.name, { table })}>See its rows</a>`}
  `;
}
