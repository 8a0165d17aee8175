// The real rows that stand for the others, as cards.

import { html } from "../../vendor/preact-htm.js";
import { useReply } from "../../lib/api.js";
import { counted } from "../../lib/format.js";
import { Card, Curl } from "../../lib/parts.js";
import { withQuery } from "../../lib/routes.js";
import { Loaded } from "../../lib/states.js";
import { classWords } from "../../lib/words.js";
import { ClassChooser, identity, limitOf, More, RecordLink, rowText } from "./parts.js";
import { PrototypeDialog, PrototypeLabel, Region, Traits, Weights } from "./prototype.js";
import { Rename } from "./rename.js";

const PAGE = 120;

function PrototypeCard({ model, prototype, local, onRenamed }) {
  const row = html`
    <${RecordLink} model=${model} row=${prototype}>${rowText(model, { key: prototype.key })}<//>
    ${prototype.at && html`<small class="line">at ${prototype.at}</small>`}
  `;
  return html`
    <article class="card prototype" aria-label=${prototype.name ?? rowText(model, prototype)}>
      <div class="row spread">
        <h3>${prototype.name ?? row}</h3>
        <${PrototypeLabel} model=${model} prototype=${prototype} />
      </div>
      <${Region} model=${model} prototype=${prototype} />
      <h4>What sets it apart</h4>
      <${Traits} prototype=${prototype} />
      ${
        local &&
        html`<h4>What counts near it</h4>
          <${Weights} model=${model} prototype=${prototype} />`
      }
      ${prototype.name && html`<p class="muted region">A typical member: ${row}</p>`}
      <div class="row spread open">
        <a href=${withQuery({ open: identity(prototype.key, prototype.at) })}>Members and details</a>
        ${prototype.name && html`<${Rename} model=${model} segment=${prototype} onRenamed=${onRenamed} />`}
      </div>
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
      <${Weights} model=${model} prototype=${{ ...prototype, label: null }} values=${false} />
    <//>
  `;
}

function Gallery({ model, page, query, reply, onRenamed }) {
  const label = query.get("class") ?? "";
  const local = page.local_weights;
  const segments = model.task === "clustering";
  const shared = !local && !segments && page.items.length > 1;
  const cards = page.items.filter((each) => !label || each.label === label);
  const none = page.total ? "None of these prototypes has that class." : "Its training rows are no longer in the table.";
  const opened = page.items.find(({ key, at }) => identity(key, at) === query.get("open"));
  const card = (each) =>
    html`<${PrototypeCard} model=${model} prototype=${each} local=${local} onRenamed=${onRenamed} />`;
  const count = (each) => page.items.filter((prototype) => prototype.label === each).length;
  const options = model.task === "classification" && [
    ["", "All classes"],
    ...model.classes.map((each) => [each, `${classWords(model, each).name} (${count(each)})`]),
  ];
  return html`
    <div class="row spread">
      <div>
        <h2>${counted(page.total, segments ? "segment" : "prototype")}</h2>
        <p class="muted">
          ${segments ? "Groups of rows that are alike" : "Each is a real row that stands for the rows nearest to it"},
          the largest group first. ${local && "Each has its own local weights: what makes a row similar to it."}
          A trait gives the members' median, or their commonest value.
        </p>
      </div>
      <div class="row">
        ${options && html`<${ClassChooser} options=${options} value=${label} />`}
        <${Curl} request=${reply.request} about="Prototypes" />
      </div>
    </div>
    ${shared && html`<${SharedWeights} model=${model} prototype=${page.items[0]} />`}
    ${cards.length === 0 && html`<p class="notice">${none}</p>`}
    <div class="grid prototypes">
      ${cards.map(card)}
    </div>
    <${More} page=${page} step=${PAGE} />
    ${opened && html`<${PrototypeDialog} model=${model} prototype=${opened} local=${local} query=${query} />`}
  `;
}

export function Prototypes({ model, query, reload }) {
  const reply = useReply({ path: ["models", model.name, "prototypes"], query: { limit: limitOf(query, PAGE) } });
  // The model's other pages take the names from its description.
  const renamed = () => [reply.reload, reload].forEach((again) => again());
  const gallery = (page) =>
    html`<${Gallery} model=${model} page=${page} query=${query} reply=${reply} onRenamed=${renamed} />`;
  return html`<${Loaded} reply=${reply}>${gallery}<//>`;
}
