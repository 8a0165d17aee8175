// The items for one row, and the rows for one item. Each entry leads to the other page.

import { html, useState } from "../../vendor/preact-htm.js";
import { download, useAction, useReply } from "../../lib/api.js";
import { Conditions } from "../../lib/conditions.js";
import { cell, keyText, percent } from "../../lib/format.js";
import { Badge, Card, Field, Select, Warnings } from "../../lib/parts.js";
import { Population } from "../../lib/population.js";
import { go, to, withQuery } from "../../lib/routes.js";
import { Empty, Failure, Loaded } from "../../lib/states.js";

const LENGTHS = ["10", "25", "100"];
const MOST_COLUMNS = 2;
const MOST_KEYS = 20;
// By tab: the route that it asks, the fields of the reply, and the tab that its entries lead to.
const SIDES = {
  recommendations: { route: "recommend", lists: "recommendations", entries: "items", other: "audience" },
  audience: { route: "audience", lists: "audiences", entries: "rows", other: "recommendations" },
};

const keyColumns = (table) => (table.primary_key?.length ? table.primary_key : ["_row"]);
const ownColumns = (table) => Object.keys(table.columns).filter((name) => table.columns[name].kind !== "key");
const linkTo = (model, tab, key, query) => to.model(model.name, tab, { key, at: query.get("at") });

function Reason({ model, fact: { text, kind, keys, table }, query }) {
  if (!keys.length) return html`<div>${text}</div>`;
  const tab = ["similar_rows", "common_links"].includes(kind) ? "recommendations" : "audience";
  const link = (key) => html`<a href=${linkTo(model, tab, key, query)}>${keyText(key)}</a>${" "}`;
  return html`<details>
    <summary>${text}</summary>
    <small>${table}: ${keys.slice(0, MOST_KEYS).map(link)}${keys.length > MOST_KEYS && "…"}</small>
  </details>`;
}

function Entries({ model, side, name, table, entries, query }) {
  const columns = ownColumns(table).slice(0, MOST_COLUMNS);
  if (!entries.length) return html`<${Empty} title="Nothing to list" text="Check the conditions and the date." />`;
  return html`
    <div class="scroll">
      <table aria-label="List">
        <thead>
          <tr>
            <th>${name}</th>
            ${columns.map((column) => html`<th>${column}</th>`)}
            <th class="number">Chance</th>
            <th>Because</th>
          </tr>
        </thead>
        <tbody>
          ${entries.map(
            ({ key, row, score, seen, because }) => html`
              <tr key=${keyText(key)}>
                <th scope="row">
                  <a href=${linkTo(model, side.other, key, query)}>${keyText(key)}</a>${" "}
                  ${!seen && html`<${Badge} tone="info">new<//>`}
                </th>
                ${columns.map((column) => html`<td class="clip" title=${cell(row[column])}>${cell(row[column])}</td>`)}
                <td class="number">${percent(score)}</td>
                <td style=${{ whiteSpace: "normal" }}>
                  ${because.map((fact) => html`<${Reason} model=${model} fact=${fact} query=${query} />`)}
                </td>
              </tr>
            `,
          )}
        </tbody>
      </table>
    </div>
  `;
}

function KeyForm({ columns, parts }) {
  const [typed, setTyped] = useState(columns.map((_, n) => String(parts[n] ?? "")));
  const change = (n) => (event) => setTyped(typed.with(n, event.target.value));
  function show(event) {
    event.preventDefault();
    go(withQuery({ key: typed }));
  }
  return html`<form class="row" style=${{ alignItems: "end" }} onSubmit=${show}>
    ${columns.map((name, n) => html`<${Field} label=${name}><input required value=${typed[n]} onInput=${change(n)} /><//>`)}
    <button class="primary">Show</button>
  </form>`;
}

function Files({ model, options: { k, at, new_only, where } }) {
  const saving = useAction();
  const query = { k, at, new_only, where: where.length ? JSON.stringify(where) : null };
  const save = (format) => () =>
    saving.run(() =>
      download(
        { path: ["models", model.name, "recommendations"], query: { ...query, format } },
        `${model.name}-recommendations.${format}`,
      ),
    );
  return html`
    <div class="row">
      <span class="muted">These lists for every ${model.request.root}:</span>
      <button type="button" disabled=${saving.busy} onClick=${save("csv")}>CSV</button>
      <button type="button" disabled=${saving.busy} onClick=${save("parquet")}>Parquet</button>
    </div>
    <${Failure} error=${saving.error} />
  `;
}

function conditionsIn(query) {
  try {
    return [JSON.parse(query.get("where")) ?? []].flat();
  } catch {
    return [];
  }
}

function List({ model, dataset, tab, query }) {
  const { tables } = dataset;
  const side = SIDES[tab];
  const names = [model.request.root, model.item_table];
  const [owner, listed] = tab === "audience" ? names.toReversed() : names;
  const columns = keyColumns(tables[owner]);
  // With no key given, it opens on the table's first row.
  const asked = query.getAll("key");
  const same = columns.map((column, n) => ({ column, op: "=", value: asked[n] }));
  const own = useReply({
    path: ["datasets", model.dataset, "tables", owner, "rows"],
    query: { limit: 1, where: asked.length === columns.length ? JSON.stringify(same) : null },
  });
  const row = own.loading ? undefined : own.data?.items[0];
  const parts = asked.length ? asked : row ? columns.map((column) => row[column]) : [];
  const options = {
    k: Number(query.get("k")) || 10,
    at: query.get("at") ?? undefined,
    new_only: query.has("new") || undefined,
    where: conditionsIn(query),
  };
  const json = { keys: [parts.length > 1 ? parts : parts[0]], ...options, explain: true };
  const reply = useReply(parts.length ? { path: ["models", model.name, side.route], json } : null);
  const set = (changes) => go(withQuery(changes), { replace: true });
  const about = ownColumns(tables[owner]).slice(0, MOST_COLUMNS);
  const note = [
    ...(row ? about.map((column) => `${column}: ${cell(row[column])}`) : []),
    reply.data?.at && `the ${model.wording.period} from ${reply.data.at}`,
  ];
  const shown = (data) => html`
    <${Warnings} warnings=${data.warnings} />
    <${Entries}
      ...${{ model, side, query }}
      name=${listed}
      table=${tables[listed]}
      entries=${data[side.lists][0][side.entries]}
    />
  `;
  return html`
    <${Card} class="stack">
      <${Population} population=${model.population} />
      <div class="row wrap" style=${{ alignItems: "end" }}>
        <${KeyForm} key=${keyText(parts)} columns=${columns} parts=${parts} />
        <${Field} label="Length">
          <${Select} options=${LENGTHS} value=${String(options.k)} onChange=${(k) => set({ k })} />
        <//>
        ${
          model.cutoffs &&
          html`
            <${Field} label="Asked on">
              <input type="date" value=${options.at ?? ""} onChange=${(event) => set({ at: event.target.value })} />
            <//>
            <label class="row tick">
              <input type="checkbox" checked=${query.has("new")} onChange=${(event) => set({ new: event.target.checked ? "true" : "" })} />
              Only new ones
            </label>
          `
        }
      </div>
      <${Conditions}
        columns=${tables[listed].columns}
        related=${{ dataset, table: listed }}
        where=${options.where}
        onChange=${(where) => set({ where: where.length ? JSON.stringify(where) : "" })}
      />
      ${tab === "recommendations" && html`<${Files} model=${model} options=${options} />`}
    <//>
    ${
      parts.length > 0 &&
      html`<${Card} title=${`For ${owner} ${keyText(parts)}`} note=${note.filter(Boolean).join(" · ")} request=${reply.request}>
        <${Loaded} reply=${reply} label="Reading the history">${shown}<//>
      <//>`
    }
  `;
}

const listsOf = (tab) =>
  function Lists({ model, query }) {
    const reply = useReply({ path: ["datasets", model.dataset] });
    const page = ({ tables }) =>
      tables[model.request.root] && tables[model.item_table]
        ? html`<${List} model=${model} dataset=${reply.data} tab=${tab} query=${query} />`
        : html`<${Empty} title="A table is gone" text=${`${model.dataset} no longer has all that the model reads.`} />`;
    return html`<${Loaded} reply=${reply}>${page}<//>`;
  };

export const Recommendations = listsOf("recommendations");
export const Audience = listsOf("audience");
