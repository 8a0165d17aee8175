// The rows that are like no other, and what is unusual about each.

import { html } from "../../vendor/preact-htm.js";
import { Empty } from "../../lib/states.js";
import { Listing, RecordLink } from "./listing.js";

export function Outliers({ model, query }) {
  const line = ({ key, score, unusual }) => html`<tr>
    <th scope="row" class="clip"><${RecordLink} model=${model} of=${key} /></th>
    <td class="number"><b>${score.toFixed(2)}</b></td>
    <td style=${{ whiteSpace: "normal", width: "100%" }}>
      ${unusual.map(({ text }) => html`<div>${text}</div>`)}
      ${!unusual.length && html`<span class="muted">Nothing stands out</span>`}
    </td>
  </tr>`;
  const table = ({ items }) => html`
    <table aria-label="Outliers">
      <thead>
        <tr>
          <th scope="col" class="clip">${model.request.root}</th>
          <th scope="col" class="number">Score</th>
          <th scope="col">What is unusual</th>
        </tr>
      </thead>
      <tbody>
        ${items.map(line)}
      </tbody>
    </table>
  `;
  return html`<${Listing}
    ...${{ model, query }}
    route="outliers"
    title="Outliers"
    note="The most unusual rows first. An ordinary row scores about 1."
    empty=${() => html`<${Empty} title="No rows match" />`}
    >${table}<//
  >`;
}
