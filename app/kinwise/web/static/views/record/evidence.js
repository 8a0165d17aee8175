// What became of the training examples nearest to a record, and whether that bears out its prediction.

import { html } from "../../vendor/preact-htm.js";
import { classColor } from "../../lib/chart.js";
import { amount, classWords, range } from "../../lib/words.js";
import { chance, Outcome } from "./outcomes.js";

const MOST_CLASSES = 4;

function Classes({ model, classes }) {
  const counts = Object.entries(classes).sort(([, a], [, b]) => b - a);
  const others = counts.slice(MOST_CLASSES).reduce((sum, [, count]) => sum + count, 0);
  const dots = ([label, count]) =>
    Array.from({ length: count }, () => html`<i style=${{ background: classColor(model, label) }} />`);
  const line = ([label, count]) =>
    html`<li>
      <span class="clip"><${Outcome} model=${model} value=${label} /></span> <b>${count}</b>
    </li>`;
  return html`
    <div class="dots" aria-hidden="true">${counts.flatMap(dots)}</div>
    <ul>
      ${counts.slice(0, MOST_CLASSES).map(line)} ${others > 0 && html`<li>All others <b>${others}</b></li>`}
    </ul>
  `;
}

const Numbers = ({ model, mean, low, high }) =>
  html`<ul>
    <li>Average <b>${amount(model, mean)}</b></li>
    <li>Range <b>${range(model, [low, high])}</b></li>
  </ul>`;

export const Evidence = ({ model, evidence }) =>
  html`<section class="nearest" aria-label="Evidence">
    <h3>The ${evidence.rows} nearest in training</h3>
    <${evidence.classes ? Classes : Numbers} model=${model} ...${evidence} />
  </section>`;

function contrast(model, { for: label, score, evidence: { rows, classes, mean } }) {
  const nearest = `the ${rows} nearest training examples`;
  if (!classes) return `The model predicts ${amount(model, score)}, but ${nearest} average ${amount(model, mean)}.`;
  const count = Object.hasOwn(classes, label) ? classes[label] : 0;
  const some = count ? `${count / rows < score ? "only " : ""}${count}` : "none";
  if (model.task === "clustering") return `It is in segment ${label}, but more of ${nearest} are in another.`;
  return `The model gives “${classWords(model, label).text}” a probability of ${chance(score)}, but ${some} of ${nearest} had that outcome.`;
}

export const Disagreement = ({ model, explanation }) =>
  explanation.evidence?.agrees === false &&
  html`<p class="notice warn" role="note">
    <b>The evidence disagrees with the score.</b> ${contrast(model, explanation)} Look at the precedents before you rely
    on it.
  </p>`;
