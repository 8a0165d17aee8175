// How far today's rows have moved from those that the model learnt from.

import { html } from "../../vendor/preact-htm.js";
import { useReply } from "../../lib/api.js";
import { counted, measured, MISSING, number, percent } from "../../lib/format.js";
import { Badge, Card, Select, Warnings } from "../../lib/parts.js";
import { Empty, Loaded } from "../../lib/states.js";
import { amount } from "../../lib/words.js";
import { choose, Label, limitOf, More, Tile } from "./parts.js";

const PAGE = 25;
const VERDICTS = {
  large: ["bad", "large shift"],
  moderate: ["warn", "moderate shift"],
  growing: ["info", "grows with time"],
  stable: ["", "stable"],
};
const FIGURES = ["Typical then", "Typical now", "Shift (PSI)", "Its column's importance"];
const ROWS = [
  ["", "All of today's rows"],
  ["true", "Only new rows"],
];

const Spread = ({ item, spread: { typical, missing } }) =>
  html`<td class="number clip">
    ${measured(typical, item.unit)}${missing > 0 && html`<small class="line">${percent(missing)} missing</small>`}
  </td>`;

function Attribute({ item }) {
  const [tone, verdict] = VERDICTS[item.verdict];
  return html`
    <tr>
      <th scope="row" class="question">
        <span title=${item.text}>${item.name}</span>
        ${item.new_levels.length > 0 && html`<small class="line">New values: ${item.new_levels.join(", ")}</small>`}
      </th>
      <td><${Badge} tone=${tone}>${verdict}<//></td>
      <${Spread} item=${item} spread=${item.then} />
      <${Spread} item=${item} spread=${item.now} />
      <td class="number">${item.psi.toFixed(2)}</td>
      <td class="number">${item.importance == null ? MISSING : Math.max(item.importance, 0).toFixed(3)}</td>
    </tr>
  `;
}

function Outcomes({ model, shift: { then, now } }) {
  const line = (label) =>
    html`<li>
      <${Label} model=${model} label=${label} />
      <span>${percent(then[label] ?? 0)} → ${percent(now[label] ?? 0)}</span>
    </li>`;
  const mean = typeof then === "number";
  return html`
    <${Tile} title=${mean ? "Mean target" : "Outcomes"} value=${mean && `${amount(model, then)} → ${amount(model, now)}`}>
      ${
        !mean &&
        html`<ul class="map-list">
          ${Object.keys({ ...then, ...now }).map(line)}
        </ul>`
      }
      <small>In training, and as predicted now.</small>
    <//>
  `;
}

const Report = ({ model, drift }) => html`
  <div class="score-tiles">
    <${Tile} title="Attributes that moved" value=${`${number(drift.moved)} of ${number(drift.total)}`}>
      <small>${drift.moved ? "Retrain if they are important ones." : "The rows look as they did."}</small>
    <//>
    <${Tile} title="Rows compared" value=${number(drift.rows_now)}>
      <small>
        ${drift.at && `At ${drift.at}. `}Against ${counted(drift.rows_then, "row")} in
        training${drift.trained_at && `, at ${drift.trained_at}`}.
      </small>
    <//>
    ${drift.predictions && html`<${Outcomes} model=${model} shift=${drift.predictions} />`}
  </div>
  <${Warnings} warnings=${drift.warnings} />
  ${
    drift.items.length > 0 &&
    html`
      <div class="scroll">
        <table aria-label="Attributes">
          <thead>
            <tr>
              <th>Attribute</th>
              <th>Verdict</th>
              ${FIGURES.map((name) => html`<th class="number">${name}</th>`)}
            </tr>
          </thead>
          <tbody>
            ${drift.items.map((item) => html`<${Attribute} item=${item} />`)}
          </tbody>
        </table>
      </div>
      <small>PSI compares whole distributions. Under 0.1, or within chance, is stable; from 0.25 is large.</small>
    `
  }
  <${More} page=${drift} step=${4 * PAGE} />
`;

export function Drift({ model, query }) {
  const only = query.get("new");
  const reply = useReply({ path: ["models", model.name, "drift"], query: { new: only, limit: limitOf(query, PAGE) } });
  const chooser = html`<${Select}
    aria-label="Rows to compare"
    options=${ROWS}
    value=${only ?? ""}
    onChange=${(each) => choose({ new: each })}
  />`;
  const report = (drift) =>
    drift.rows_now === 0
      ? html`<${Empty} title="No rows to compare" text="Add rows to the dataset, and look again." />`
      : html`<${Report} model=${model} drift=${drift} />`;
  const note = "A model grows less reliable as the data moves away from what it learnt from.";
  return html`
    <${Card} title="Then and now" note=${note} actions=${chooser} request=${reply.request}>
      <${Loaded} reply=${reply}>${report}<//>
    <//>
  `;
}
