// A table's rows, a page at a time.

import { html, useEffect, useRef } from "../../vendor/preact-htm.js";
import { useReply } from "../../lib/api.js";
import { cell } from "../../lib/format.js";
import { Pager } from "../../lib/pager.js";
import { Card } from "../../lib/parts.js";
import { go, to } from "../../lib/routes.js";
import { Empty, Loaded } from "../../lib/states.js";

const PAGE_ROWS = 10;

export function Rows({ dataset, table, query }) {
  const cursors = query.getAll("after");
  const sort = query.get("sort");
  const reply = useReply({
    path: ["datasets", dataset.name, "tables", table, "rows"],
    query: { limit: PAGE_ROWS, sort, cursor: cursors.at(-1) },
  });
  const version = useRef(dataset.version);
  useEffect(() => {
    if (version.current !== dataset.version) reply.reload();
    version.current = dataset.version;
  }, [dataset.version]);

  const show = (choices) => go(to.dataset(dataset.name, { table, sort, ...choices }));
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
  return html`
    <${Card} title=${`Rows of ${table}`} note="As Kinwise reads them." request=${reply.request}>
      <${Loaded} reply=${reply}
        >${(data) => (data.total ? page(data) : html`<${Empty} title="This table has no rows" />`)}<//
      >
    <//>
  `;
}
