// A recommender at a glance: its scores beside those of two plain lists.

import { html } from "../../vendor/preact-htm.js";
import { percent } from "../../lib/format.js";
import { Card, Warnings } from "../../lib/parts.js";
import { Population } from "../../lib/population.js";
import { to } from "../../lib/routes.js";
import { Settings } from "../model/overview.js";
import { Tile } from "../model/parts.js";

const MEASURES = {
  map: ["MAP", "How many entries were right, the first counting most."],
  recall: ["Recall", "The share of what a row chose that was on its list."],
  hit_rate: ["Hit rate", "The share of lists with a right entry."],
};

/** For the list of models. */
export const listHeadline = ({ metrics, baselines }) =>
  metrics && {
    value: percent(metrics.map),
    short: "MAP",
    baseline: percent(Math.max(...baselines.map((each) => each.metrics.map))),
  };

function Scores({ model: { metrics, baselines, params, cutoffs, metrics_method } }) {
  const columns = Object.entries(cutoffs ? { "": "", new_: ", new items" } : { "": "" }).flatMap(([prefix, kind]) =>
    Object.entries(MEASURES).map(([name, [title]]) => [prefix + name, title + kind]),
  );
  const sides = [{ name: "This model", metrics }, ...baselines];
  const best = (name) => Math.max(...sides.map((side) => side.metrics[name]));
  const figure = (name, value) => (value === best(name) ? html`<b>${percent(value)}</b>` : percent(value));
  return html`
    <${Card}><div class="score-tiles">
      ${Object.entries(MEASURES).map(
        ([name, [title, text]]) =>
          html`<${Tile} title=${`${title} at ${params.k}`} value=${percent(metrics[name])}><small>${text}</small><//>`,
      )}
    </div><//>
    <${Card} title="Beside two plain lists" note=${`Judged by ${metrics_method}.`} class="scroll">
      <table aria-label="Scores">
        <thead>
          <tr>
            <th>List</th>
            ${columns.map(([, title]) => html`<th class="number" style=${{ whiteSpace: "normal" }}>${title}</th>`)}
          </tr>
        </thead>
        <tbody>
          ${sides.map(
            (side) => html`
              <tr>
                <th scope="row" style=${{ whiteSpace: "normal" }}>
                  ${side.name[0].toUpperCase() + side.name.slice(1)}
                  ${side.rule && html`<small class="line">${side.rule}</small>`}
                </th>
                ${columns.map(([name]) => html`<td class="number">${figure(name, side.metrics[name])}</td>`)}
              </tr>
            `,
          )}
        </tbody>
      </table>
    <//>
  `;
}

export const RecommenderOverview = ({ model }) => html`
  <${Population} population=${model.population} />
  ${model.metrics && html`<${Scores} model=${model} />`}
  <${Warnings} warnings=${model.warnings} />
  ${
    model.dataset &&
    html`<p class="notice row spread">
      It lists rows of ${model.item_table} for each ${model.request.root}, and says why.
      <a class="button" href=${to.model(model.name, "recommendations")}>See the recommendations</a>
    </p>`
  }
  <${Settings} model=${model} />
`;
