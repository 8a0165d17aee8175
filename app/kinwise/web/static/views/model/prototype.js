// One prototype: its region, traits, weights, row and members.

import { html } from "../../vendor/preact-htm.js";
import { useReply } from "../../lib/api.js";
import { cell, counted, measured, number, percent } from "../../lib/format.js";
import { Curl, Dialog } from "../../lib/parts.js";
import { go, to, withQuery } from "../../lib/routes.js";
import { Loaded } from "../../lib/states.js";
import { Bars, Facts, identity, Label, labelColor, labelText, limitOf, More, RecordLink, rowText } from "./parts.js";
import { useRoot, Where } from "./listing.js";

const MEMBERS = 20;
const MEMBER_COLUMNS = 6;

/** In regression, a prototype's label is its members' mean. A segment's name stands beside it already. */
export const PrototypeLabel = ({ model, prototype: { label } }) =>
  model.task === "regression"
    ? html`<span class="class-label">mean ${labelText(model, label)}</span>`
    : html`<${Label} model=${{ ...model, segments: [] }} label=${label} />`;

export function Region({ model, prototype: { size, purity } }) {
  const share = size / model.examples;
  const parts = [counted(size, "member"), `${share < 0.01 ? "under 1%" : percent(share, 0)} of all`];
  if (purity != null && size > 1) parts.push(`${percent(purity, 0)} share its class`);
  return html`<p class="muted region">${parts.join(" · ")}</p>`;
}

/** With `values`, each attribute has the prototype's own. */
export function Weights({ model, prototype: { weights, attributes, label }, values = true }) {
  const used = weights.filter(({ weight }) => weight > 0);
  if (attributes > 1 && used[0].share * attributes < 1.00001)
    return html`<p class="muted">${number(attributes)} attributes count equally.</p>`;
  const named = ({ name, value, unit }) =>
    values && value != null ? html`${name}: <b>${measured(value, unit)}</b>` : name;
  return html`<${Bars}
    label="Weights"
    bars=${used.map((each) => [{ ...each, name: named(each) }, each.share])}
    format=${percent}
    color=${label == null ? undefined : labelColor(model, label)}
  />`;
}

function Trait({ trait: { text, attribute, share } }) {
  const others = text.lastIndexOf(" (others: ");
  const agreeing = share == null ? "" : `: ${percent(share, 0)} of the members differ in this way`;
  return html`<li title=${attribute + agreeing}>
    ${others < 0 ? text : html`${text.slice(0, others)} <span class="muted">${text.slice(others + 1)}</span>`}
  </li>`;
}

export const Traits = ({ prototype: { distinctive } }) =>
  distinctive.length > 0
    ? html`<ul class="traits" aria-label="What sets it apart">
        ${distinctive.map((trait) => html`<${Trait} trait=${trait} />`)}
      </ul>`
    : html`<p class="muted region">Nothing stands out.</p>`;

/** The root's columns, those that weigh most first. */
function columnsOf({ row, weights }) {
  const weighed = weights.filter(({ path, column }) => path.length === 0 && Object.hasOwn(row, column));
  return [...new Set([...weighed.map(({ column }) => column), ...Object.keys(row)])];
}

function RowValues({ prototype }) {
  return html`<${Facts} facts=${columnsOf(prototype).map((column) => [column, cell(prototype.row[column])])} />`;
}

function Members({ model, prototype, query }) {
  const limit = limitOf(query, MEMBERS, "members");
  const reply = useReply({
    path: ["models", model.name, "members"],
    query: { key: prototype.key, at: prototype.at, where: query.get("where"), limit },
  });
  const root = useRoot(model);
  const columns = model.dataset ? columnsOf(prototype).slice(0, MEMBER_COLUMNS) : [];
  const hasTarget = model.task !== "clustering";
  const member = (each) => html`
    <tr>
      <th scope="row" class="clip"><${RecordLink} model=${model} row=${each} /></th>
      ${hasTarget && html`<td><${Label} model=${model} label=${each.label} /></td>`}
      ${columns.map((column) => html`<td class="clip">${cell(each.row?.[column])}</td>`)}
    </tr>
  `;
  const table = (page) => html`
    <div class="scroll" tabindex="0">
      <table aria-label="Members">
        <thead>
          <tr>
            ${["Row", ...(hasTarget ? ["In training"] : []), ...columns].map((name) => html`<th class="clip">${name}</th>`)}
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
      <div class="filters"><${Where} root=${root} query=${query} /></div>
      <${Loaded} reply=${reply}>${table}<//>
    </section>
  `;
}

export function PrototypeDialog({ model, prototype, local, query }) {
  const close = () => go(withQuery({ open: null, members: null, where: null }), { replace: true });
  const onMap = to.model(model.name, "map", { around: identity(prototype.key, prototype.at) });
  const whole = useReply({
    path: ["models", model.name, "prototype"],
    query: { key: prototype.key, at: prototype.at },
  });
  const weights = html`<${Loaded} reply=${whole}>${(all) => html`<${Weights} model=${model} prototype=${all} />`}<//>`;
  const pane = (title, content) => html`
    <section>
      <h3>${title}</h3>
      <div class="pane" tabindex="0" role="group" aria-label=${title}>${content}</div>
    </section>
  `;
  return html`
    <${Dialog} title=${prototype.name ?? rowText(model, prototype)} onClose=${close}>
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
        ${pane("What sets it apart", html`<${Traits} prototype=${prototype} />`)}
        ${pane(local ? "Its local weights" : "Weights shared by all", weights)}
        ${pane(`Its row: ${rowText(model, prototype)}`, html`<${RowValues} prototype=${prototype} />`)}
      </div>
      <${Members} model=${model} prototype=${prototype} query=${query} />
    <//>
  `;
}
