// A table's rows, a page at a time.

import { html, useEffect, useRef, useState } from "../../vendor/preact-htm.js";
import { useReply } from "../../lib/api.js";
import { Conditions } from "../../lib/conditions.js";
import { cell, counted, keyText, number } from "../../lib/format.js";
import { MayWrite } from "../../lib/key.js";
import { Mended, Pager } from "../../lib/pager.js";
import { Card, Warnings } from "../../lib/parts.js";
import { go, to } from "../../lib/routes.js";
import { Empty, Loaded } from "../../lib/states.js";
import { jsonIn, jsonOut } from "../record/root-table.js";
import { Opener } from "./change.js";
import { AddRows, DeleteRows } from "./tables.js";

const PAGE_ROWS = 10;

function Changed({ changed, dataset }) {
  const counts = ["inserted", "updated", "unchanged", "deleted"].filter((each) => changed[each]);
  const said = counts.map((each) => `${number(changed[each])} ${each === "inserted" ? "added" : each}`).join(", ");
  const isOwn = ({ detail }) => !dataset.warnings.some((each) => each.detail === detail);
  return html`
    <p class="notice" role="status">${said || "Nothing changed"}. The table has ${counted(changed.rows, "row")}.</p>
    <${Warnings} warnings=${changed.warnings.filter(isOwn)} />
  `;
}

export function Rows({ dataset, table, query, onDone }) {
  // While rows are being chosen for deletion, their keys as JSON.
  const [chosen, setChosen] = useState(null);
  const [changed, setChanged] = useState(null);
  const cursors = query.getAll("after");
  const [sort, where] = [query.get("sort"), query.get("where")];
  const reply = useReply({
    path: ["datasets", dataset.name, "tables", table, "rows"],
    query: { limit: PAGE_ROWS, sort, where, cursor: cursors.at(-1) },
  });
  const version = useRef(dataset.version);
  useEffect(() => {
    if (version.current !== dataset.version) reply.reload();
    version.current = dataset.version;
  }, [dataset.version]);

  const show = (choices) => go(to.dataset(dataset.name, { table, sort, where, ...choices }));
  const { columns } = dataset.tables[table];
  const names = [...(dataset.tables[table].primary_key?.length ? [] : ["_row"]), ...Object.keys(columns)];
  const keys = dataset.tables[table].primary_key?.length ? dataset.tables[table].primary_key : ["_row"];
  const align = (name) => (columns[name]?.kind === "numeric" ? "number" : "");
  const order = (name) => (sort === name ? "ascending" : sort === `-${name}` ? "descending" : null);

  // A row's number may name another row once the table is replaced.
  useEffect(() => setChosen(null), [dataset.version]);

  function done(reply) {
    setChanged(reply);
    onDone();
  }

  function tick(row) {
    const key = keys.length > 1 ? keys.map((name) => row[name]) : row[keys[0]];
    const id = JSON.stringify(key);
    const toggle = () => setChosen(chosen.includes(id) ? chosen.filter((each) => each !== id) : [...chosen, id]);
    return html`<td class="tick-cell">
      <input type="checkbox" aria-label=${`Choose ${keyText(key)}`} checked=${chosen.includes(id)} onChange=${toggle} />
    </td>`;
  }

  const form = (Form, more) => (close) =>
    html`<${Form} dataset=${dataset} table=${table} ...${more} onDone=${done} onClose=${close} />`;
  const actions = html`
    <${MayWrite}>
      <${Opener} label="Add rows">${form(AddRows)}<//>
      <button type="button" disabled=${!dataset.tables[table].rows} onClick=${() => setChosen(chosen ? null : [])}>
        ${chosen ? "Stop choosing" : "Choose rows to delete"}
      </button>
      ${
        chosen &&
        html`<${Opener} label=${`Delete ${counted(chosen.length, "row")}`} class="danger" disabled=${!chosen.length}>
          ${form(DeleteRows, { keys: chosen.map((id) => JSON.parse(id)) })}
        <//>`
      }
    <//>
  `;
  const page = ({ items }) => html`
    <div class="scroll" tabindex="0" role="region" aria-label="Rows">
      <table class="table-rows">
        <thead>
          <tr>
            ${chosen && html`<th class="tick-cell"><span class="visually-hidden">Chosen</span></th>`}
            ${names.map(
              (name) => html`
                <th class=${align(name)} aria-sort=${order(name)}>
                  <button
                    type="button"
                    class="clip"
                    title=${name}
                    onClick=${() => show({ sort: sort === name ? `-${name}` : name })}
                  >
                    ${name}
                  </button>
                </th>
              `,
            )}
          </tr>
        </thead>
        <tbody>
          ${items.map(
            (row) =>
              html`<tr>
                ${chosen && tick(row)}
                ${names.map(
                  (name) => html` <td class="clip ${align(name)}" title=${cell(row[name])}>${cell(row[name])}</td>`,
                )}
              </tr>`,
          )}
        </tbody>
      </table>
    </div>
    <${Pager} reply=${reply} size=${PAGE_ROWS} cursors=${cursors} onChange=${(after) => show({ after })} />
  `;
  const empty = html`<${Empty} title=${where ? "No rows match" : "This table has no rows"} />`;
  return html`
    <${Card} title=${`Rows of ${table}`} note="As Kinwise reads them." actions=${actions} request=${reply.request}>
      <div class="stack">
        <${Conditions}
          key=${table}
          columns=${columns}
          related=${{ dataset, table }}
          where=${jsonIn(query, "where", [])}
          onChange=${(changed) => show({ where: jsonOut(changed) })}
        />
        <${Mended} reply=${reply} query=${query} paging="after" />
        ${changed?.version === dataset.version && html`<${Changed} changed=${changed} dataset=${dataset} />`}
        <${Loaded} reply=${reply}>${(data) => (data.total ? page(data) : empty)}<//>
      </div>
    <//>
  `;
}
