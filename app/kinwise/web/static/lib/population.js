// Whom a model is about.

import { html } from "../vendor/preact-htm.js";
import { number, percent } from "./format.js";

const Counts = ({ counts }) => html`
  <details class="more">
    <summary>The rows that it leaves at each cut-off</summary>
    <table aria-label="Population">
      <thead>
        <tr>
          <th>Cut-off</th>
          ${["Rows", "Of", "Share"].map((name) => html`<th class="number">${name}</th>`)}
        </tr>
      </thead>
      <tbody>
        ${counts.map(
          ({ at, rows, of }) => html`
            <tr>
              <th scope="row">${at}</th>
              ${[number(rows), number(of), percent(of ? rows / of : null, 0)].map((text) => html`<td class="number">${text}</td>`)}
            </tr>
          `,
        )}
      </tbody>
    </table>
  </details>
`;

/** Nothing for a model with no `where`. If `counted`, it also says how many rows that leaves. */
export function Population({ population, counted }) {
  if (!population) return null;
  const { at, rows, of } = population.counts.at(-1);
  const size = `: ${number(rows)} of ${number(of)}${at ? ` on ${at}` : ""}`;
  return html`
    <p class="population"><b>About</b> ${population.text}${counted && size}.</p>
    ${counted && population.counts.length > 1 && html`<${Counts} counts=${population.counts} />`}
  `;
}
