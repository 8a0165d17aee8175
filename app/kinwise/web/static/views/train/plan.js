// What a model would learn from, shown before it is trained.

import { html, useMemo } from "../../vendor/preact-htm.js";
import { Chart, classColor } from "../../lib/chart.js";
import { MISSING, number, percent } from "../../lib/format.js";
import { Warnings } from "../../lib/parts.js";
import { Population } from "../../lib/population.js";
import { classWords } from "../../lib/words.js";

const MOST_CLASSES = 8;

/** The classes as the model will have them, so that each keeps its colour. */
function palette(counts, chosen) {
  const classes = Object.keys(counts);
  const rarer = classes.length === 2 ? classes.toSorted((a, b) => counts[a] - counts[b])[0] : null;
  return { classes, positive: classes.includes(chosen) ? chosen : rarer };
}

function Balance({ counts, examples, colors, named }) {
  const largest = Object.entries(counts).sort(([, a], [, b]) => b - a);
  return html`
    <section>
      <h3>Classes</h3>
      <table class="balance" aria-label="Classes">
        <tbody>
          ${largest.slice(0, MOST_CLASSES).map(
            ([label, count]) => html`
              <tr>
                <th scope="row" class="clip" title=${named(label)}>${named(label)}</th>
                <td class="share">
                  <div style=${{ width: percent(count / examples), background: classColor(colors, label) }}></div>
                </td>
                <td class="number">${number(count)}</td>
                <td class="number muted">${percent(count / examples)}</td>
              </tr>
            `,
          )}
        </tbody>
      </table>
      ${largest.length > MOST_CLASSES && html`<small>And ${number(largest.length - MOST_CLASSES)} more.</small>`}
    </section>
  `;
}

function cutoffChart(cutoffs, colors, mean, named) {
  const bars = (name) => ({
    name: named(name),
    type: "bar",
    stack: "all",
    barMaxWidth: 36,
    color: classColor(colors, name),
    data: cutoffs.map(({ classes }) => classes?.[name] ?? 0),
  });
  const means = { name: `Mean ${mean}`, type: "line", data: cutoffs.map(({ mean }) => mean) };
  return {
    grid: { left: 4, right: 12, top: 34, bottom: 4, containLabel: true },
    legend: { top: 0, right: 0 },
    tooltip: { trigger: "axis", valueFormatter: number },
    xAxis: { type: "category", data: cutoffs.map(({ at }) => at) },
    yAxis: { type: "value" },
    series: colors ? colors.classes.map(bars) : [means],
  };
}

function Cutoffs({ cutoffs, colors, mean, named }) {
  const option = useMemo(() => cutoffChart(cutoffs, colors, mean, named), [cutoffs, colors?.positive]);
  const title = `${colors ? "Examples" : `The mean ${mean}`} at each cut-off`;
  return html`
    <section>
      <h3>${title}</h3>
      <p class="muted">Kinwise goes back to each date, sees the rows as they were, and learns from what came next.</p>
      <${Chart} option=${option} height=${210} label=${`${title}, from ${cutoffs[0].at} to ${cutoffs.at(-1).at}`} />
    </section>
  `;
}

/** A node's own look-ups, which its attributes' paths show. */
function lookups({ path, attributes }) {
  const further = attributes.filter((each) => each.column != null && each.path.length > path.length);
  return [...new Set(further.map((each) => each.path.at(-1)))];
}

const setSize = ({ mean, min, max }) =>
  html`${number(Number(mean.toFixed(mean < 1 ? 2 : 1)))} <small>(${number(min)}–${number(max)})</small>`;

const Nodes = ({ nodes }) => html`
  <section>
    <h3>What an example holds</h3>
    <table aria-label="Tables reached">
      <thead>
        <tr>
          <th>Table</th>
          <th class="number">Rows</th>
          <th class="number" title="The mean number of rows in a set, then the least and the most">Set size</th>
          <th class="number">Empty sets</th>
        </tr>
      </thead>
      <tbody>
        ${nodes.map(
          ({ set_sizes: sizes, ...node }) => html`
            <tr>
              <td class="why">
                ${node.path.join(" → ") || html`<b>${node.table}</b>`}
                ${lookups(node).length > 0 && html`<br /><small>with ${lookups(node).join(", ")}</small>`}
              </td>
              <td class="number">${number(node.rows)}</td>
              <td class="number set-size">${sizes ? setSize(sizes) : MISSING}</td>
              <td class="number">${percent(sizes?.empty, 0)}</td>
            </tr>
          `,
        )}
      </tbody>
    </table>
  </section>
`;

export function Plan({ plan: { examples, attributes, task, classes, cutoffs, nodes, warnings, population, wording }, positive }) {
  const named = (label) => classWords({ wording }, label).name;
  const colors = classes && palette(classes, positive);
  const mean = task === "recommendation" ? "number of items chosen" : "answer";
  const figures = [
    [number(examples), "examples"],
    [number(attributes.length), "attributes to compare"],
    [task ?? "similarity", classes ? `of ${number(Object.keys(classes).length)} classes` : "task"],
  ];
  return html`
    <div class="plan-figures">
      ${figures.map(([value, label]) => html`<p><b>${value}</b> <span class="muted">${label}</span></p>`)}
    </div>
    <${Population} population=${population} counted />
    <${Warnings} warnings=${warnings} />
    ${classes && html`<${Balance} counts=${classes} examples=${examples} colors=${colors} named=${named} />`}
    ${cutoffs?.length > 0 && html`<${Cutoffs} cutoffs=${cutoffs} colors=${colors} mean=${mean} named=${named} />`}
    <${Nodes} nodes=${nodes} />
  `;
}
