// The real rows that stand for the others, as cards.

import { html } from "../../vendor/preact-htm.js";
import { useReply } from "../../lib/api.js";
import { counted } from "../../lib/format.js";
import { Card, Curl } from "../../lib/parts.js";
import { withQuery } from "../../lib/routes.js";
import { Loaded } from "../../lib/states.js";
import { ClassChooser, identity, limitOf, More, RecordLink, rowText } from "./parts.js";
import { PrototypeDialog, PrototypeLabel, Region, RowValues, Traits, Weights } from "./prototype.js";

const PAGE = 120;
const ON_A_CARD = 5;

/** Whether prototypes weigh the attributes each in their own way. */
function hasLocalWeights([first, ...others]) {
  const differs = (each, n) => each.attribute !== first.weights[n].attribute || each.weight !== first.weights[n].weight;
  return others.some(({ weights }) => weights.some(differs));
}

function PrototypeCard({ model, prototype, local }) {
  const name = rowText(model, prototype);
  return html`
    <article class="card prototype" aria-label=${name}>
      <div class="row spread">
        <h3>
          <${RecordLink} model=${model} row=${prototype}>${rowText(model, { key: prototype.key })}<//>
          ${prototype.at && html`<small class="line">at ${prototype.at}</small>`}
        </h3>
        <${PrototypeLabel} model=${model} prototype=${prototype} />
      </div>
      <${Region} model=${model} prototype=${prototype} />
      <${Traits} prototype=${prototype} />
      ${
        local &&
        html`<h4>What counts near it</h4>
          <${Weights} model=${model} prototype=${prototype} count=${ON_A_CARD} />`
      }
      <h4>Its row</h4>
      <${RowValues} prototype=${prototype} count=${ON_A_CARD} />
      <a class="open" href=${withQuery({ open: identity(prototype.key, prototype.at) })}>Members and details</a>
    </article>
  `;
}

function SharedWeights({ model, prototype }) {
  const note =
    model.algorithm === "lfw-rnpc"
      ? "Training left every prototype with the same weights."
      : "This model measures likeness in the same way everywhere. With lfw-rnpc, each prototype can learn its own.";
  return html`
    <${Card} title="Weights shared by all" note=${note} class="shared-weights">
      <${Weights} model=${model} prototype=${{ weights: prototype.weights }} count=${6} />
    <//>
  `;
}

function Gallery({ model, page, query, request }) {
  const label = query.get("class") ?? "";
  const local = hasLocalWeights(page.items);
  const segments = model.task === "clustering";
  const shared = !local && !segments && page.items.length > 1;
  const cards = page.items.filter((each) => !label || each.label === label);
  const none = page.total ? "None of these prototypes has that class." : "Its training rows are no longer in the table.";
  const opened = page.items.find(({ key, at }) => identity(key, at) === query.get("open"));
  const count = (each) => page.items.filter((prototype) => prototype.label === each).length;
  const options = model.task === "classification" && [
    ["", "All classes"],
    ...model.classes.map((each) => [each, `${each} (${count(each)})`]),
  ];
  return html`
    <div class="row spread">
      <div>
        <h2>${counted(page.total, segments ? "segment" : "prototype")}</h2>
        <p class="muted">
          Each is a real row that stands for the rows nearest to it, the largest group first.
          ${local && " Each has its own local weights: what makes a row similar to it."}
        </p>
      </div>
      <div class="row">
        ${options && html`<${ClassChooser} options=${options} value=${label} />`}
        <${Curl} request=${request} about="Prototypes" />
      </div>
    </div>
    ${shared && html`<${SharedWeights} model=${model} prototype=${page.items[0]} />`}
    ${cards.length === 0 && html`<p class="notice">${none}</p>`}
    <div class="grid prototypes">
      ${cards.map((each) => html`<${PrototypeCard} model=${model} prototype=${each} local=${local} />`)}
    </div>
    <${More} page=${page} step=${PAGE} />
    ${opened && html`<${PrototypeDialog} model=${model} prototype=${opened} local=${local} query=${query} />`}
  `;
}

export function Prototypes({ model, query }) {
  const reply = useReply({ path: ["models", model.name, "prototypes"], query: { limit: limitOf(query, PAGE) } });
  const gallery = (page) => html`<${Gallery} model=${model} page=${page} query=${query} request=${reply.request} />`;
  return html`<${Loaded} reply=${reply}>${gallery}<//>`;
}
