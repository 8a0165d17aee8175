// A table's rows, a page at a time.

import { html, useEffect, useRef } from "../../vendor/preact-htm.js";
import { useReply } from "../../lib/api.js";
import { Conditions } from "../../lib/conditions.js";
import { cell } from "../../lib/format.js";
import { Pager } from "../../lib/pager.js";
import { Card } from "../../lib/parts.js";
import { go, to } from "../../lib/routes.js";
import { Empty, Loaded } from "../../lib/states.js";
import { jsonIn, jsonOut } from "../record/root-table.js";

const PAGE_ROWS = 10;

export function Rows({ dataset, table, query }) {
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
  const align = (name) => (columns[name]?.kind === "numeric" ? "number" : "");
  const order = (name) => (sort === name ? "ascending" : sort === `-${name}` ? "descending" : null);

  const page = ({ items }) => html`
    <div class="scroll" tabindex="0" role="region" aria-label="Rows">
      <table class="table-rows">
        <thead>
          <tr>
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
    <${Card} title=${`Rows of ${table}`} note="As Kinwise reads them." request=${reply.request}>
      <div class="stack">
        <${Conditions}
          key=${table}
          columns=${columns}
          related=${{ dataset, table }}
          where=${jsonIn(query, "where", [])}
          onChange=${(changed) => show({ where: jsonOut(changed) })}
        />
        <${Loaded} reply=${reply}>${(data) => (data.total ? page(data) : empty)}<//>
      </div>
    <//>
  `;
}
