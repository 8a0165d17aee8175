// The held-out predictions that were furthest off, and all of them as a file.

import { html } from "../../vendor/preact-htm.js";
import { useAction, useReply } from "../../lib/api.js";
import { Downloads } from "../../lib/downloads.js";
import { number } from "../../lib/format.js";
import { Card } from "../../lib/parts.js";
import { Empty, Failure, Loaded } from "../../lib/states.js";
import { range } from "../../lib/words.js";
import { chance, Outcome } from "../record/outcomes.js";
import { limitOf, More, RecordLink } from "./parts.js";

const PAGE = 10;
const WRONG = JSON.stringify([{ column: "_correct", op: "=", value: false }]);

/** The columns after the outcomes, as [heading, how to show an item]. */
const figuresOf = (model) =>
  model.classes
    ? [["Probability given to the actual class", (item) => chance(item.probabilities[item.actual])]]
    : [
        ["90% interval", (item) => range(model, item.interval)],
        ["Off by", (item) => number(item.error)],
      ];

function List({ model, page }) {
  const [figures, side] = [figuresOf(model), model.classes ? "" : "number"];
  const line = (item) => html`
    <tr>
      <th scope="row" class="clip"><${RecordLink} model=${model} row=${item} /></th>
      ${[item.actual, item.prediction].map((value) => html`<td class=${side}><${Outcome} model=${model} value=${value} /></td>`)}
      ${figures.map(([, show]) => html`<td class="number">${show(item)}</td>`)}
    </tr>
  `;
  return html`
    <div class="scroll">
      <table aria-label="Worst mistakes">
        <thead>
          <tr>
            <th scope="col">Row</th>
            ${["Actual", "Predicted"].map((heading) => html`<th scope="col" class=${side}>${heading}</th>`)}
            ${figures.map(([heading]) => html`<th scope="col" class="number">${heading}</th>`)}
          </tr>
        </thead>
        <tbody>
          ${page.items.map(line)}
        </tbody>
      </table>
    </div>
    <${More} page=${page} step=${4 * PAGE} name="mistakes" />
  `;
}

export function Mistakes({ model, query }) {
  const path = ["models", model.name, "held-out"];
  const worst = { where: model.classes && WRONG, sort: "-_error", limit: limitOf(query, PAGE, "mistakes") };
  const reply = useReply({ path, query: worst });
  const saving = useAction();
  const actions = html`<${Downloads} request=${{ path, query: { sort: worst.sort } }} saving=${saving} noun="row" />`;
  const list = (page) =>
    page.total ? html`<${List} model=${model} page=${page} />` : html`<${Empty} title="No held-out row was wrong" />`;
  const note = "The files have every held-out row, the worst first. A row's own page shows the final model's score.";
  return html`
    <${Card} title="Worst mistakes" note=${note} actions=${actions} request=${reply.request}>
      <${Failure} error=${saving.error} />
      <${Loaded} reply=${reply}>${list}<//>
    <//>
  `;
}
