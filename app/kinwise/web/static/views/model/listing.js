// What the lists of a model's rows share: conditions and pages that the URL holds, and files to download.

import { html } from "../../vendor/preact-htm.js";
import { useAction, useReply } from "../../lib/api.js";
import { Conditions } from "../../lib/conditions.js";
import { Downloads } from "../../lib/downloads.js";
import { keyText } from "../../lib/format.js";
import { Mended, Pager } from "../../lib/pager.js";
import { Card, Warnings } from "../../lib/parts.js";
import { go, to, withQuery } from "../../lib/routes.js";
import { Failure, Loaded } from "../../lib/states.js";
import { jsonIn, jsonOut } from "../record/root-table.js";

const PAGE = 20;

/** Go to the first page of the list, with these changes to its query. */
export const change = (changes) => go(withQuery({ cursor: null, ...changes }));

/** The description of the model's root table, once it has come. */
export function useRoot({ dataset: name, request: { root } }) {
  const dataset = useReply(name ? { path: ["datasets", name] } : null).data;
  return dataset?.tables[root] && { ...dataset.tables[root], related: { dataset, table: root } };
}

export const RecordLink = ({ model, of }) => html`<a href=${to.record(model.name, of)}>${keyText(of)}</a>`;

export const Where = ({ root, query }) =>
  root &&
  html`<${Conditions}
    columns=${root.columns}
    related=${root.related}
    where=${jsonIn(query, "where", [])}
    onChange=${(where) => change({ where: jsonOut(where) })}
  />`;

/** A paged list from one of the model's routes. It shows `children(page)`, or `empty(page)` if that has no items. */
export function Listing({ model, query, route, params, title, note, noun, filters, empty, children }) {
  const cursors = query.getAll("cursor");
  const all = { path: ["models", model.name, route], query: { where: query.get("where"), ...params } };
  const reply = useReply({ ...all, query: { ...all.query, limit: PAGE, cursor: cursors.at(-1) } });
  const [root, saving] = [useRoot(model), useAction()];
  const list = (page) =>
    page.items.length
      ? html`
          <div class="scroll">${children(page)}</div>
          <${Pager} reply=${reply} size=${PAGE} noun=${noun} cursors=${cursors} onChange=${(cursor) => change({ cursor })} />
        `
      : empty(page);
  const actions = html`<${Downloads} request=${all} saving=${saving} noun=${noun ?? "row"} />`;
  return html`
    <${Card} title=${title} note=${note} actions=${actions} request=${reply.request}>
      <div class="stack">
        <div class="filters">${filters}<${Where} root=${root} query=${query} /></div>
        <${Mended} reply=${reply} query=${query} />
        <${Failure} error=${saving.error} />
        <${Warnings} warnings=${reply.data?.warnings} />
        <${Loaded} reply=${reply} label="Comparing the rows">${list}<//>
      </div>
    <//>
  `;
}
