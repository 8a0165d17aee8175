// More rows like some and unlike others, and a file of every row's neighbours.

import { html, useState } from "../../vendor/preact-htm.js";
import { useAction, useReply } from "../../lib/api.js";
import { Downloads } from "../../lib/downloads.js";
import { cell, keyText, percent } from "../../lib/format.js";
import { Card, Field, Select, Warnings } from "../../lib/parts.js";
import { Empty, Failure, Loaded } from "../../lib/states.js";
import { jsonIn, jsonOut } from "../record/root-table.js";
import { change, RecordLink, useRoot, Where } from "./listing.js";

const SHOWN = 20;
const SIDES = { like: "Like", unlike: "Unlike" };

/** Put a row on one side of the `chosen` ones, or with null on neither. */
function choose(chosen, key, side) {
  const others = (keys) => keys.filter((each) => keyText(each) !== keyText(key));
  const lists = Object.entries(chosen).map(([name, keys]) => [name, [...others(keys), ...(name === side ? [key] : [])]]);
  change(Object.fromEntries(lists.map(([name, keys]) => [name, jsonOut(keys)])));
}

function Chosen({ keys, chosen }) {
  function add(event) {
    event.preventDefault();
    const parts = new FormData(event.target).getAll("key");
    choose(chosen, parts.length > 1 ? parts : parts[0], event.submitter?.value ?? "like");
    event.target.reset();
  }
  const chip = (side, key) => {
    const words = `${SIDES[side]} ${keyText(key)}`;
    return html`<span class="condition">
      <span class="clip">${words}</span>
      <button type="button" aria-label=${`Remove: ${words}`} onClick=${() => choose(chosen, key, null)}>×</button>
    </span>`;
  };
  return html`<form class="row wrap open-key" onSubmit=${add}>
    ${keys.map((name) => html`<input name="key" required aria-label=${`A row's ${name}`} placeholder=${name} />`)}
    ${Object.entries(SIDES).map(([side, label]) => html`<button value=${side}>${label}</button>`)}
    ${Object.entries(chosen).flatMap(([side, each]) => each.map((key) => chip(side, key)))}
  </form>`;
}

function Found({ model, keys, chosen, neighbors }) {
  if (!neighbors.length) return html`<${Empty} title="No rows match" />`;
  const columns = Object.keys(neighbors[0].row).filter((name) => !keys.includes(name));
  const line = ({ key, similarity, closest, row }) => html`<tr>
    <th scope="row" class="clip"><${RecordLink} model=${model} of=${key} /></th>
    <td class="number"><b>${percent(similarity)}</b></td>
    <td class="clip">${keyText(closest)}</td>
    <td class="clip">
      ${Object.entries(SIDES).map(
        ([side, label]) =>
          html`<button class="quiet" aria-label=${`${label} ${keyText(key)}`} onClick=${() => choose(chosen, key, side)}>
            ${label}
          </button>`,
      )}
    </td>
    ${columns.map((name) => html`<td class="clip" title=${cell(row[name])}>${cell(row[name])}</td>`)}
  </tr>`;
  return html`<div class="scroll">
    <table aria-label="More like these">
      <thead>
        <tr>
          <th scope="col" class="clip">${model.request.root}</th>
          <th scope="col" class="number">Similarity</th>
          ${["Closest to", "Refine", ...columns].map((name) => html`<th scope="col" class="clip">${name}</th>`)}
        </tr>
      </thead>
      <tbody>
        ${neighbors.map(line)}
      </tbody>
    </table>
  </div>`;
}

function MoreLikeThese({ model, query }) {
  const root = useRoot(model);
  const chosen = { like: jsonIn(query, "like", []), unlike: jsonIn(query, "unlike", []) };
  const json = { ...chosen, k: SHOWN, where: jsonIn(query, "where", []) };
  const reply = useReply(chosen.like.length ? { path: ["models", model.name, "similar"], json } : null);
  const keys = root?.primary_key?.length ? root.primary_key : ["_row"];
  const found = ({ neighbors }) => html`<${Found} ...${{ model, keys, chosen, neighbors }} />`;
  const note = "Name a few rows that you like, and any that you do not.";
  return html`<${Card} title="More like these" note=${note} request=${reply.request}>
    <div class="stack">
      ${root && html`<${Chosen} keys=${keys} chosen=${chosen} />`}
      <div class="filters"><${Where} root=${root} query=${query} /></div>
      <${Warnings} warnings=${reply.data?.warnings} />
      ${reply.request && html`<${Loaded} reply=${reply} label="Comparing">${found}<//>`}
    </div>
  <//>`;
}

function EveryRow({ model, query }) {
  const [k, setK] = useState("10");
  const saving = useAction();
  const request = { path: ["models", model.name, "neighbors"], query: { k, where: query.get("where") } };
  const note = "One file, with a line for each neighbour that meets the conditions above.";
  return html`<${Card} title="Every row's neighbours" note=${note} request=${{ ...request, output: "neighbors.csv" }}>
    <div class="stack">
      <div class="filters">
        <${Field} label="For each row"><${Select} options=${["1", "5", "10", "50"]} value=${k} onChange=${setK} /><//>
        <div class="row"><${Downloads} request=${request} saving=${saving} /></div>
      </div>
      <${Failure} error=${saving.error} />
    </div>
  <//>`;
}

export const LookAlikes = (props) => html`<${MoreLikeThese} ...${props} /><${EveryRow} ...${props} />`;
