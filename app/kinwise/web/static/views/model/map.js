// The training examples in a plane.

import { html, useMemo, useState } from "../../vendor/preact-htm.js";
import { useReply } from "../../lib/api.js";
import { Chart, COLORS } from "../../lib/chart.js";
import { counted, number } from "../../lib/format.js";
import { Card, Field, Select } from "../../lib/parts.js";
import { go, to } from "../../lib/routes.js";
import { Loaded } from "../../lib/states.js";
import { choose, identity, Label, labelColor, labelText, RecordLink, rowText } from "./parts.js";

const RAMP = ["#99d8cf", "#0f766e", "#312e81"];
const MARGIN = 0.05;
const LISTED = 100;

const own = (point) => identity(point.key, point.at);
const extent = (values) => [Math.min(...values), Math.max(...values)];

function span(values) {
  const [low, high] = extent(values);
  const margin = MARGIN * (high - low) || 1;
  return [low - margin, high + margin];
}

/** [label, its number of points], the commonest first. */
function tally(points) {
  const groups = Map.groupBy(points, ({ label }) => label);
  return [...groups].map(([label, group]) => [label, group.length]).sort((a, b) => b[1] - a[1]);
}

/** `chosen` are the points to zoom to. The others fade. */
function optionOf(model, map, chosen) {
  const graded = model.task === "regression";
  const bright = new Set(chosen.map(own));
  const counts = new Map(tally(map.examples));
  const item = (opacity) => (point) => ({
    value: [point.x, point.y, graded ? point.label : 0],
    point,
    itemStyle: {
      ...(graded ? {} : { color: model.task ? labelColor(model, point.label) : COLORS[0] }),
      opacity: bright.has(own(point)) ? opacity : 0.12,
    },
  });
  function axis(name) {
    const [min, max] = span(map.examples.map((point) => point[name]));
    return { type: "value", show: false, min, max };
  }
  function zoom(name) {
    const [startValue, endValue] = span(chosen.map((point) => point[name]));
    return { type: "inside", [`${name}AxisIndex`]: 0, filterMode: "none", startValue, endValue };
  }
  const formatter = ({ data: { point }, seriesName }) =>
    [rowText(model, point), model.task && labelText(model, point.label), seriesName === "prototypes" && "Prototype"]
      .filter(Boolean)
      .join("\n");
  const [min, max] = graded ? extent(map.examples.map(({ label }) => label)) : [];
  const scatter = { type: "scatter", cursor: model.dataset ? "pointer" : "default" };
  // Rare classes are drawn last, so that common ones do not hide them.
  const examples = map.examples.toSorted((a, b) => counts.get(b.label) - counts.get(a.label));
  return {
    grid: { left: 0, right: 0, top: 0, bottom: 0 },
    tooltip: { formatter },
    xAxis: axis("x"),
    yAxis: axis("y"),
    dataZoom: [zoom("x"), zoom("y")],
    visualMap: graded ? [{ show: false, dimension: 2, min, max, inRange: { color: RAMP } }] : [],
    series: [
      { ...scatter, symbolSize: chosen.length > 1000 ? 6 : 9, data: examples.map(item(0.7)) },
      {
        ...scatter,
        name: "prototypes",
        symbol: "diamond",
        symbolSize: 18,
        itemStyle: { borderColor: "#0f172a", borderWidth: 1.5 },
        data: map.prototypes.map(item(1)),
      },
    ],
  };
}

function Legend({ model, map }) {
  const entry = ([label, count]) =>
    html`<li><${Label} model=${model} label=${label} /><span class="muted">${number(count)}</span></li>`;
  const ramp = () => {
    const [low, high] = extent(map.examples.map(({ label }) => label)).map((end) => labelText(model, end));
    return html`<li>
      ${low}<span class="ramp" style=${{ background: `linear-gradient(90deg, ${RAMP})` }}></span>${high}
    </li>`;
  };
  return html`
    <ul class="map-list" aria-label="Legend">
      ${model.task === "regression" ? ramp() : tally(map.examples).map(entry)}
      <li><span>◇ Prototypes</span><span class="muted">${number(map.prototypes.length)}</span></li>
    </ul>
  `;
}

function Plane({ model, map, around }) {
  const [resets, setResets] = useState(0);
  const members = map.examples.filter((point) => identity(point.prototype, point.prototype_at) === around);
  const option = useMemo(() => optionOf(model, map, members.length ? members : map.examples), [map, around, resets]);
  const open = ({ data: { point } }) => model.dataset && go(to.record(model.name, point.key, point.at));
  const options = map.prototypes.map((each) => [
    own(each),
    `${rowText(model, each)} (${labelText(model, each.label)})`,
  ]);
  const member = (point) =>
    html`<li><${RecordLink} model=${model} row=${point} /><${Label} model=${model} label=${point.label} /></li>`;
  function reset() {
    setResets(resets + 1);
    choose({ around: null });
  }
  return html`
    <div class="model-map">
      <${Chart}
        option=${option}
        height=${520}
        label=${`Map of ${counted(map.examples.length, "example")}`}
        onClick=${open}
      />
      <div class="stack">
        ${
          model.task &&
          html` <${Legend} model=${model} map=${map} />
            <${Field} label="Zoom to a prototype">
              <${Select}
                options=${[["", "All rows"], ...options]}
                value=${around ?? ""}
                onChange=${(each) => choose({ around: each })}
              />
            <//>`
        }
        <button type="button" onClick=${reset}>Reset the zoom</button>
        ${
          members.length > 0
            ? html`<ul class="map-list" aria-label="Members">
                  ${members.slice(0, LISTED).map(member)}
                </ul>
                ${members.length > LISTED && html`<small>The first ${LISTED} of ${number(members.length)}.</small>`}`
            : html`<small
                >Scroll to zoom, and drag to move.${model.dataset && " Click a dot to open its record."}</small
              >`
        }
      </div>
    </div>
  `;
}

export function ModelMap({ model, query }) {
  const reply = useReply({ path: ["models", model.name, "map"] });
  const { examples, total } = reply.data ?? {};
  const sample = examples?.length < total ? ` It shows ${number(examples.length)} of ${number(total)}.` : "";
  const note = `Similar rows lie close together, as far as two dimensions allow. The axes mean nothing.${sample}`;
  return html`
    <${Card} title="Map of the training rows" note=${note} request=${reply.request}>
      <${Loaded} reply=${reply}
        >${(map) => html`<${Plane} model=${model} map=${map} around=${query.get("around")} />`}<//
      >
    <//>
  `;
}
