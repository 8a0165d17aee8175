// The child rows of a record and of one neighbour, pair by pair.

import { html, useState } from "../../vendor/preact-htm.js";
import { cell, counted, keyText, percent } from "../../lib/format.js";
import { Card } from "../../lib/parts.js";

const FEW = { pairs: 4, columns: 8 };
const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);
const within = (item, path) => path.every((name, n) => item.path[n] === name);
const ownedBy = (path, items) => items.filter((each) => each.path.length === path.length && within(each, path));

/** How far the two sides of the pairs lie apart in a column, against its range. One that never varies tells nothing. */
function disagreement(pairs, name) {
  const sides = pairs.map((pair) => [pair.row[name], pair.neighbor_row[name]]);
  const values = sides.flat();
  if (new Set(values).size === 1) return pairs.length;
  const range = values.every((value) => typeof value === "number") && Math.max(...values) - Math.min(...values);
  return sum(sides.map(([ours, theirs]) => (range ? Math.abs(ours - theirs) / range : Number(ours !== theirs))));
}

/** The columns that the reasons name, then those that the model reads; of equals, those on which the pairs agree. */
function tellingColumns(pairs, read, reasons) {
  const { path, row } = pairs[0];
  const ranked = Object.keys(row).map((name) => ({
    name,
    effect: sum(
      ownedBy(path, reasons)
        .filter(({ column }) => column === name)
        .map((reason) => Math.abs(reason.effect)),
    ),
    read: read.includes(name),
    apart: disagreement(pairs, name),
  }));
  return ranked.sort((a, b) => b.effect - a.effect || b.read - a.read || a.apart - b.apart).map(({ name }) => name);
}

function Pairs({ model, pairs, reasons, names }) {
  const [all, setAll] = useState({});
  const title = pairs[0].path.join(" › ");
  const read = ownedBy(pairs[0].path, model.inputs).map(({ column }) => column);
  const telling = tellingColumns(pairs, read, reasons);
  const columns = all.columns ? Object.keys(pairs[0].row) : telling.slice(0, FEW.columns);
  const toggle = (what, count) =>
    count > FEW[what] &&
    html`<button class="quiet" onClick=${() => setAll({ ...all, [what]: !all[what] })}>
      ${all[what] ? `Show fewer ${what}` : `Show all ${count} ${what}`}
    </button>`;
  const cells = (row, other) =>
    columns.map((name) => {
      const text = cell(row[name]);
      if (!read.includes(name)) return html`<td class="clip muted" title=${text}>${text}</td>`;
      return html`<td class="clip" title=${text}>${row[name] === other[name] ? text : html`<mark>${text}</mark>`}</td>`;
    });
  const pair = ({ row, neighbor_row, distance }) =>
    html`<tbody>
      <tr class="ours">
        <th scope="row" class="clip">${names[0]}</th>
        <td rowspan="2" class="alike">${percent(1 - distance, 0)}</td>
        ${cells(row, row)}
      </tr>
      <tr>
        <th scope="row" class="clip">${names[1]}</th>
        ${cells(neighbor_row, row)}
      </tr>
    </tbody>`;
  return html`
    <section>
      <header class="row spread">
        <h3>${title} <small>${counted(pairs.length, "pair")}</small></h3>
        <div class="row">${toggle("pairs", pairs.length)} ${toggle("columns", telling.length)}</div>
      </header>
      <div class="scroll pinned" tabindex="0" role="group" aria-label=${`Pairs of ${title}`}>
        <table class="pairs">
          <thead>
            <tr>
              <th scope="col">Row of</th>
              <th scope="col">Alike</th>
              ${columns.map((name) => html`<th scope="col" class="clip">${name}</th>`)}
            </tr>
          </thead>
          ${pairs.slice(0, all.pairs ? undefined : FEW.pairs).map(pair)}
        </table>
      </div>
    </section>
  `;
}

/** The sets that the reasons lie in come first. */
export function MatchingRows({ model, record, neighbor, reasons, request }) {
  const names = [record, neighbor].map(({ key }) => `${model.request.root} ${keyText(key)}`);
  const effect = ([{ path }]) => sum(reasons.filter((each) => within(each, path)).map((each) => Math.abs(each.effect)));
  const sets = [...Map.groupBy(neighbor.matches, ({ path }) => JSON.stringify(path))];
  const note = sets.length
    ? `The related rows of ${names.join(" and ")} that correspond best, with differences marked.`
    : `${names.join(" and ")} have no related rows that could be paired.`;
  return html`
    <${Card} title="Matching rows" note=${note} request=${request}>
      <div class="stack">
        ${sets
          .sort(([, a], [, b]) => effect(b) - effect(a))
          .map(([path, pairs]) => html`<${Pairs} key=${path} ...${{ model, pairs, reasons, names }} />`)}
      </div>
    <//>
  `;
}
