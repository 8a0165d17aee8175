// The rows around a record: its look-ups' values, and the rows of its sets, to change, add or remove.

import { html, useEffect, useState } from "../../vendor/preact-htm.js";
import { typedValue, ValueInput } from "../../lib/conditions.js";
import { cell, counted, keyText } from "../../lib/format.js";
import { Badge, Dialog, Field, Select } from "../../lib/parts.js";

const FEW = 5;
const MORE = 20;
export const textOf = (value) => String(value ?? "");
const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);

/** The links that leave a table: each one's `name`, `table`, and the columns there that join it. */
function linksOf(dataset, table) {
  return dataset.foreign_keys.flatMap((key) => [
    ...(key.table === table ? [{ name: key.name, table: key.references, joins: key.referenced_columns }] : []),
    ...(key.references === table ? [{ name: key.reverse_name, table: key.table, joins: key.columns, set: true }] : []),
  ]);
}

/** Every path below a nested example, with its rows, each once. It has `many` if a set lies on the way. */
export function placesOf(dataset, model, example) {
  function below(above) {
    const reads = (path) => model.inputs.some((input) => same(input.path.slice(0, path.length), path));
    return linksOf(dataset, above.table).flatMap((link) => {
      const path = [...above.path, link.name];
      if (!above.rows.some((row) => Object.hasOwn(row, link.name)) && !reads(path)) return [];
      const { primary_key: primary, columns, time_column: time } = dataset.tables[link.table];
      const keys = primary?.length ? primary : ["_row"];
      const keyOf = (row) => (keys.length > 1 ? keys.map((name) => row[name]) : row[keys[0]]);
      const found = above.rows.flatMap((row) => row[link.name] ?? []);
      const rows = [...new Map(found.map((row) => [JSON.stringify(keyOf(row)), row])).values()];
      const inputs = model.inputs.filter((input) => same(input.path, path));
      const isRead = (name) =>
        name === time || inputs.some(({ column }) => column === name) || Object.hasOwn(rows[0] ?? {}, name);
      const described = Object.entries(columns).map(([name, column]) => {
        const seen = inputs.find((input) => input.column === name && input.levels);
        return { ...column, name, levels: column.levels ?? (column.kind === "nominal" && seen?.levels) };
      });
      // A new row takes its parent's key by itself, unless it has several parents to choose from.
      const asks = ({ name }) => (link.joins.includes(name) ? above.many : isRead(name) || keys.includes(name));
      const place = {
        ...link,
        ...{ path, keys, keyOf, rows, time },
        many: above.many || Boolean(link.set),
        columns: described.filter(({ name }) => isRead(name) && ![...keys, ...link.joins].includes(name)),
        newColumns: described.filter((column) => asks(column) && !same(keys, [column.name])),
      };
      return [place, ...below(place)];
    });
  }
  return below({ path: [], table: model.request.root, rows: [example], many: false });
}

export const valueOf = (column, text) => (text === "" ? null : typedValue(column, text));

/** A form for a row. It gives the values that differ from the row's. */
function RowForm({ title, columns, row, values, blank, onSave, onClose }) {
  const [typed, setTyped] = useState(values);
  const text = ({ name }) => textOf({ ...row, ...typed }[name]);
  function submit(event) {
    event.preventDefault();
    const changed = columns.filter((column) => text(column) !== textOf(row[column.name]));
    onSave(Object.fromEntries(changed.map((column) => [column.name, valueOf(column, text(column))])));
    onClose();
  }
  const field = (column) =>
    html`<${Field} key=${column.name} label=${column.name}>
      <${ValueInput}
        aria-label=${column.name}
        column=${column}
        blank=${blank(column)}
        placeholder=${blank(column)}
        value=${text(column)}
        onChange=${(value) => setTyped({ ...typed, [column.name]: value })}
      />
    <//>`;
  return html`<${Dialog} title=${title} onClose=${onClose}>
    <form class="stack" onSubmit=${submit}>
      <div class="row-form">${columns.map(field)}</div>
      <div><button class="primary">Predict again</button></div>
    </form>
  <//>`;
}

function Rows({ place, dated, reasons, edits, onChange }) {
  const [count, setCount] = useState(FEW);
  const [open, setOpen] = useState(null);
  const { path, table, keys, keyOf, columns } = place;
  const editOf = (row) => edits.find((edit) => same(edit.path, path) && same(edit.key, keyOf(row)));
  const named = reasons.flatMap((reason) => reason.rows);
  const isReason = (row) => named.some((child) => child.table === table && same(child.key, keyOf(row)));
  const latest = [...place.rows].reverse();
  if (place.time) latest.sort((a, b) => textOf(b[place.time]).localeCompare(textOf(a[place.time])));
  const rows = [...latest.filter(isReason), ...latest.filter((row) => !isReason(row))];
  const put = (row, edit) =>
    onChange([...edits.filter((each) => each !== editOf(row)), ...(edit ? [{ path, key: keyOf(row), ...edit }] : [])]);

  function line(row) {
    const [edit, name] = [editOf(row), `${table} ${keyText(keyOf(row))}`];
    const action = (label, onClick) =>
      html`<button type="button" class="quiet" aria-label=${`${label} ${name}`} onClick=${onClick}>${label}</button>`;
    const value = ({ name }) => {
      const text = cell({ ...row, ...edit?.set }[name]);
      return html`<td class=${Object.hasOwn(edit?.set ?? {}, name) ? "clip changed" : "clip"} title=${text}>${text}</td>`;
    };
    return html`<tr key=${name} class=${edit?.remove ? "removed" : ""}>
      <th scope="row">${keyText(keyOf(row))} ${isReason(row) && html`<${Badge} tone="info">in a reason<//>`}</th>
      ${columns.map(value)}
      <td class="actions">
        ${columns.length > 0 && action("Change", () => setOpen({ row }))}
        ${!edit?.remove && action("Remove", () => put(row, { remove: true }))}
      </td>
    </tr>`;
  }

  const form = open?.row
    ? {
        title: `Change ${table} ${keyText(keyOf(open.row))}`,
        ...{ columns, row: open.row, values: editOf(open.row)?.set ?? {} },
        blank: () => "(missing)",
        onSave: (set) => put(open.row, Object.keys(set).length > 0 && { set }),
      }
    : {
        title: `Add a row of ${table}`,
        ...{ columns: place.newColumns, row: {}, values: {} },
        blank: ({ name }) => (dated && name === place.time ? "(just before)" : "(missing)"),
        onSave: (add) => onChange([...edits, { path, add }]),
      };
  return html`
    ${
      rows.length > 0 &&
      html`<div class="scroll">
        <table class="related-rows" aria-label=${`Rows of ${path.join(".")}`}>
          <thead>
            <tr>
              ${[keyText(keys), ...columns.map(({ name }) => name)].map((name) => html`<th scope="col">${name}</th>`)}
              <td />
            </tr>
          </thead>
          <tbody>
            ${rows.slice(0, count).map(line)}
          </tbody>
        </table>
      </div>`
    }
    <div class="row">
      ${place.set && html`<button type="button" onClick=${() => setOpen({})}>Add a row</button>`}
      ${
        rows.length > count &&
        html`<button type="button" class="quiet" onClick=${() => setCount(count + MORE)}>Show more rows</button>`
      }
    </div>
    ${open && html`<${RowForm} ...${form} onClose=${() => setOpen(null)} />`}
  `;
}

/** One path's rows at a time: at first that of the last edit or the main reason. The reasons' rows lead, then the latest. */
export function RelatedRows({ places, reasons, ...rest }) {
  const nameOf = ({ path }) => [path].flat().join(".");
  const [chosen, setChosen] = useState();
  const wanted = [chosen, ...rest.edits.slice(-1).map(nameOf), ...reasons.map(nameOf)];
  const place = wanted.map((name) => places.find((each) => nameOf(each) === name)).find(Boolean) ?? places[0];
  useEffect(() => setChosen(nameOf(place)), []);
  const options = places.map((each) => [nameOf(each), `${nameOf(each)} (${counted(each.rows.length, "row")})`]);
  return html`<div class="stack">
    <div class="row">
      <${Field} label="Related rows"><${Select} options=${options} value=${nameOf(place)} onChange=${setChosen} /><//>
    </div>
    <${Rows} key=${nameOf(place)} ...${{ place, reasons }} ...${rest} />
  </div>`;
}

function editText({ path, key, set, add, remove }) {
  const name = [path].flat().join(".");
  const values = Object.entries(set ?? add ?? {}).map(([column, value]) => `${column} ${cell(value)}`);
  const what = add ? `Add to ${name}` : `${remove ? "Remove" : "Change"} ${name} ${keyText(key)}`;
  return values.length ? `${what}: ${values.join(", ")}` : what;
}

/** The edits as chips, each of which can be undone. */
export const EditList = ({ edits, onChange }) =>
  edits.length > 0 &&
  html`<div class="row wrap" role="group" aria-label="Changed rows">
    ${edits.map((edit) => {
      const [words, undo] = [editText(edit), () => onChange(edits.filter((each) => each !== edit))];
      return html`<span class="condition">
        <span class="clip" title=${words}>${words}</span>
        <button type="button" aria-label=${`Undo: ${words}`} onClick=${undo}>×</button>
      </span>`;
    })}
  </div>`;
