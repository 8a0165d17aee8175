// One prototype: its region, weights, row and members.

import { html } from "../../vendor/preact-htm.js";
import { useReply } from "../../lib/api.js";
import { cell, counted, number, percent } from "../../lib/format.js";
import { Curl, Dialog } from "../../lib/parts.js";
import { go, to, withQuery } from "../../lib/routes.js";
import { Loaded } from "../../lib/states.js";
import { Bars, Facts, identity, Label, labelColor, limitOf, More, RecordLink, rowText } from "./parts.js";

const MEMBERS = 20;
const MEMBER_COLUMNS = 6;

/** In regression, a prototype's label is its members' mean. */
export const PrototypeLabel = ({ model, prototype: { label } }) =>
  model.task === "regression"
    ? html`<span class="class-label">mean ${number(label)}</span>`
    : html`<${Label} model=${model} label=${label} />`;

export function Region({ model, prototype: { size, purity } }) {
  const parts = [counted(size, "member")];
  if (purity != null) parts.push(`${percent(purity, 0)} share its class`);
  else parts.push(`${percent(size / model.examples, 0)} of all`);
  return html`<p class="muted region">${parts.join(" · ")}</p>`;
}

export function Weights({ model, prototype: { weights, label }, count }) {
  const total = weights.reduce((sum, { weight }) => sum + weight, 0);
  const used = weights.filter(({ weight }) => weight > 0);
  if (used.length > 1 && used[0].weight === used.at(-1).weight)
    return html`<p class="muted">${number(used.length)} attributes count equally.</p>`;
  const bars = used.slice(0, count).map((each) => [each, each.weight / total]);
  return html`<${Bars}
    label="Weights"
    bars=${bars}
    format=${percent}
    color=${label == null ? undefined : labelColor(model, label)}
  />`;
}

export function Traits({ prototype: { distinctive } }) {
  return (
    distinctive.length > 0 &&
    html`<h4>What sets it apart</h4>
      <ul class="traits">
        ${distinctive.map(({ text, attribute }) => html`<li title=${attribute}>${text}</li>`)}
      </ul>`
  );
}

/** The root's columns, those that weigh most first. */
function columnsOf({ row, weights }) {
  const weighed = weights.filter(({ path, column }) => path.length === 0 && Object.hasOwn(row, column));
  return [...new Set([...weighed.map(({ column }) => column), ...Object.keys(row)])];
}

export function RowValues({ prototype, count }) {
  const columns = columnsOf(prototype).slice(0, count);
  return html`<${Facts} facts=${columns.map((column) => [column, cell(prototype.row[column])])} />`;
}

function Members({ model, prototype, query }) {
  const limit = limitOf(query, MEMBERS, "members");
  const reply = useReply({
    path: ["models", model.name, "members"],
    query: { key: prototype.key, at: prototype.at, limit },
  });
  const columns = model.dataset ? columnsOf(prototype).slice(0, MEMBER_COLUMNS) : [];
  const member = (each) => html`
    <tr>
      <th scope="row" class="clip"><${RecordLink} model=${model} row=${each} /></th>
      <td><${Label} model=${model} label=${each.label} /></td>
      ${columns.map((column) => html`<td class="clip">${cell(each.row?.[column])}</td>`)}
    </tr>
  `;
  const table = (page) => html`
    <div class="scroll" tabindex="0">
      <table aria-label="Members">
        <thead>
          <tr>
            ${["Row", "In training", ...columns].map((name) => html`<th class="clip">${name}</th>`)}
          </tr>
        </thead>
        <tbody>
          ${page.items.map(member)}
        </tbody>
      </table>
    </div>
    <${More} page=${page} step=${5 * MEMBERS} name="members" />
  `;
  return html`
    <section>
      <div class="row spread">
        <h3>Members</h3>
        <${Curl} request=${reply.request} about="Members" />
      </div>
      <${Loaded} reply=${reply}>${table}<//>
    </section>
  `;
}

export function PrototypeDialog({ model, prototype, local, query }) {
  const close = () => go(withQuery({ open: null, members: null }), { replace: true });
  const onMap = to.model(model.name, "map", { around: identity(prototype.key, prototype.at) });
  const weights = html`<${Weights} model=${model} prototype=${prototype} />`;
  const pane = (title, content) => html`
    <section>
      <h3>${title}</h3>
      <div class="pane" tabindex="0" role="group" aria-label=${title}>${content}</div>
    </section>
  `;
  return html`
    <${Dialog} title=${rowText(model, prototype)} onClose=${close}>
      <div class="row spread">
        <div class="row">
          <${PrototypeLabel} model=${model} prototype=${prototype} /><${Region} model=${model} prototype=${prototype} />
        </div>
        <div class="row spread">
          ${model.dataset && html`<${RecordLink} model=${model} row=${prototype}>Open its record<//>`}
          <a href=${onMap}>See it on the map</a>
        </div>
      </div>
      <div class="prototype-detail">
        ${pane(local ? "Its local weights" : "Weights shared by all", weights)}
        ${pane("Its row", html`<${RowValues} prototype=${prototype} />`)}
      </div>
      <${Members} model=${model} prototype=${prototype} query=${query} />
    <//>
  `;
}
