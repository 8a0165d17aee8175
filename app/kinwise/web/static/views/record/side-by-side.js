// A record beside its neighbours: their outcomes, what they share, their own columns, and what sets them apart.

import { html, useState } from "../../vendor/preact-htm.js";
import { cell, keyText, measured, percent } from "../../lib/format.js";
import { Badge } from "../../lib/parts.js";
import { to } from "../../lib/routes.js";
import { Outcome } from "./outcomes.js";
import { Said } from "./reason.js";

const FEW = { columns: 6, reasons: 3, parts: 4 };
const MOST_PARTS = 30;

/** The attributes that make up most of the distances, each with every neighbour's part, the largest first. */
function partsByAttribute(neighbors) {
  const parts = Map.groupBy(
    neighbors.flatMap(({ parts, distance }) =>
      parts.map((part) => ({ ...part, share: distance && part.distance / distance })),
    ),
    (part) => part.attribute,
  );
  const total = (each) => each.reduce((sum, part) => sum + part.share, 0);
  return [...parts.values()].filter((each) => each.length === neighbors.length).sort((a, b) => total(b) - total(a));
}

/** A neighbour may have a `role`, and values that are `alike`. `chosen` is the one whose related rows are shown, if there are any. */
export function SideBySide({ model, root, record, neighbors, reasons, chosen, onChoose }) {
  const [all, setAll] = useState(false);
  const first = (items, few) => (all ? items : items.slice(0, few));
  const parts = partsByAttribute(neighbors);
  const reasoned = reasons
    .map((reason) =>
      parts.find(([part]) => part.attribute === reason.attribute && part.path.length && part.value !== null),
    )
    .filter(Boolean);
  const apart = parts.filter((each) => each.some((part) => part.share >= 0.005)).slice(0, MOST_PARTS);
  const telling = parts.filter(([part]) => !part.path.length).map(([part]) => part.column);
  const own = Object.keys(root.columns).filter((name) => !root.keys.includes(name) && name !== model.request.target);
  const columns =
    own.length > FEW.columns ? [...new Set([...telling, ...own])].filter((name) => own.includes(name)) : own;
  const more = columns.length > FEW.columns || reasoned.length > FEW.reasons || apart.length > FEW.parts;

  const line = (name, ours, theirs) =>
    html`<tr>
      <th scope="row">${name}</th>
      <td class="ours">${ours}</td>
      ${neighbors.map((neighbor, n) => html`<td>${theirs(neighbor, n)}</td>`)}
    </tr>`;
  const group = (title, lines) =>
    lines.length > 0 &&
    html`<tbody>
      <tr class="group">
        <th scope="rowgroup" colspan=${2 + neighbors.length}>${title}</th>
      </tr>
      ${lines}
    </tbody>`;
  const column = (name) =>
    line(name, html`<span title=${cell(record.row[name])}>${cell(record.row[name])}</span>`, ({ row }) =>
      row[name] === record.row[name] ? cell(row[name]) : html`<mark title=${cell(row[name])}>${cell(row[name])}</mark>`,
    );
  const attribute = (each, withShare) => {
    const value = (part, field) => (part.column || part.summary ? measured(part[field], part.unit) : "");
    return line(html`<span title=${each[0].attribute}>${each[0].name}</span>`, value(each[0], "value"), (_, n) => {
      const theirs = value(each[n], "neighbor_value");
      const share = withShare && html`<small class="badge">${percent(each[n].share, 0)}</small>`;
      return html`<div class="row"><span class="clip" title=${theirs}>${theirs}</span>${share}</div>`;
    });
  };
  const outcome = (value) => html`<${Outcome} model=${model} value=${value} />`;
  const shared = ({ alike }) =>
    html`<ul class="shared-values">
      ${alike.map(({ text }) => html`<li><${Said} text=${text} /></li>`)}
    </ul>`;
  const choice = (neighbor) =>
    html`<button
      aria-pressed=${String(neighbor === chosen)}
      aria-label=${`Compare rows with ${keyText(neighbor.key)}${neighbor.at ? ` at ${neighbor.at}` : ""}`}
      onClick=${() => onChoose(neighbor)}
    >
      Compare rows
    </button>`;

  return html`
    <div class="scroll">
      <table class="side-by-side" aria-label="Side by side">
        <thead>
          <tr>
            <td></td>
            <th scope="col" class="ours">
              <${Badge} tone="good">This one<//><b>${root.name} ${keyText(record.key)}</b>
            </th>
            ${neighbors.map(
              ({ key, at, role }) =>
                html`<th scope="col">
                  <${Badge} tone=${role === "Rival" ? "info" : ""}>${role ?? "Similar"}<//>
                  <a href=${to.record(model.name, key, at)}>${root.name} ${keyText(key)}</a>
                  ${at && html`<small>at ${at}</small>`}
                </th>`,
            )}
          </tr>
        </thead>
        <tbody>
          ${
            model.task &&
            line(model.task === "clustering" ? "Segment" : "Outcome", outcome(record.label), ({ label }) =>
              outcome(label),
            )
          }
          ${line("Similarity", "", ({ similarity }) => html`<b>${percent(similarity)}</b>`)}
          ${neighbors.some(({ alike }) => alike?.length) && line("Alike in", "", shared)}
        </tbody>
        ${group(
          "The main reasons",
          first(reasoned, FEW.reasons).map((each) => attribute(each, false)),
        )}
        ${group("Own columns, with differences marked", first(columns, FEW.columns).map(column))}
        ${group(
          "What sets them apart, with its share of the distance",
          first(apart, FEW.parts).map((each) => attribute(each, true)),
        )}
        ${
          chosen &&
          html`<tbody>
            ${line("Related rows", "", choice)}
          </tbody>`
        }
      </table>
    </div>
    ${
      more &&
      html`<div>
        <button class="quiet" onClick=${() => setAll(!all)}>
          ${all ? "Show less" : "Show all columns and more attributes"}
        </button>
      </div>`
    }
  `;
}
