// What a model says of one record, and how far to trust it.

import { html } from "../../vendor/preact-htm.js";
import { classColor } from "../../lib/chart.js";
import { keyText, percent } from "../../lib/format.js";
import { to } from "../../lib/routes.js";
import { classWords, predictedText, range } from "../../lib/words.js";
import { Evidence } from "./evidence.js";
import { chance, Meter, Outcome } from "./outcomes.js";

const MOST_CLASSES = 5;
const LONG_LABEL = 10;

function noveltyWords(novelty) {
  const closer = `${percent(novelty, 0)} of training examples have a closer neighbour`;
  if (novelty >= 0.95) return ["Very unusual", `${closer}, so treat this prediction with care.`];
  return novelty >= 0.8 ? ["Rather unusual", `${closer}.`] : ["Familiar", "The model has seen examples much like it."];
}

function Probabilities({ model, probabilities }) {
  const ranked = Object.entries(probabilities).sort(([, a], [, b]) => b - a);
  const others = ranked.slice(MOST_CLASSES).reduce((sum, [, share]) => sum + share, 0);
  const shown = ranked.length > MOST_CLASSES ? [...ranked.slice(0, MOST_CLASSES), ["All others", others]] : ranked;
  return html`<ul class="probabilities" aria-label="Probabilities">
    ${shown.map(
      ([label, share]) =>
        html`<li>
          <span class="clip" title=${classWords(model, label).text}>${classWords(model, label).name}</span>
          <${Meter} share=${share} color=${classColor(model, label)} />
          <b class="figure">${chance(share)}</b>
        </li>`,
    )}
  </ul>`;
}

export function Verdict({ model, prediction, actual }) {
  const { probabilities, interval, prototype, prototype_at, explanation } = prediction;
  const isLong = model.classes && classWords(model, prediction.prediction).name.length > LONG_LABEL;
  const fact = (name, value, note) =>
    html`<div>
      <dt>${name}</dt>
      <dd><span>${value}</span>${note && html`<small>${note}</small>`}</dd>
    </div>`;
  return html`
    <div class="stack">
      ${model.wording.period && html`<p class="muted">${predictedText(model)}</p>`}
      <p class="verdict ${isLong ? "long" : ""}"><${Outcome} model=${model} value=${prediction.prediction} /></p>
      ${probabilities && html`<${Probabilities} model=${model} probabilities=${probabilities} />`}
      ${explanation.evidence && html`<${Evidence} model=${model} evidence=${explanation.evidence} />`}
      <dl class="verdict-facts">
        ${interval && fact("Likely range", range(model, interval), "Such ranges hold 90% of outcomes.")}
        ${prediction.at && fact("Asked at", prediction.at, `About the ${model.wording.period} from then.`)}
        ${
          model.task !== "clustering" &&
          fact(
            "Actual",
            actual == null ? "Not known" : html`<${Outcome} model=${model} value=${actual} />`,
            prediction.in_training && "The model learnt from this row, which flatters the prediction.",
          )
        }
        ${fact("Novelty", ...noveltyWords(explanation.novelty))}
        ${
          keyText(prototype) &&
          fact(
            "Prototype",
            html`<a href=${to.record(model.name, prototype, prototype_at)}
              >${model.request.root} ${keyText(prototype)}</a
            >`,
          )
        }
      </dl>
    </div>
  `;
}
