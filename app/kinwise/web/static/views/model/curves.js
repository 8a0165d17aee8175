// The curves of a model's held-out predictions.

import { html, useMemo } from "../../vendor/preact-htm.js";
import { useReply } from "../../lib/api.js";
import { Chart, classColor, MUTED } from "../../lib/chart.js";
import { counted, number, percent } from "../../lib/format.js";
import { Card } from "../../lib/parts.js";
import { Loaded } from "../../lib/states.js";
import { amount, classOptions, classWords } from "../../lib/words.js";
import { ClassChooser } from "./parts.js";

const share = (name) => ({ name, min: 0, max: 1, interval: 0.25, format: (value) => percent(value, 0) });
const pairs = (points, x, y) => points.map((point) => [point[x], point[y], point.threshold]);
const level = (y) => [0, 1].map((x) => [x, y]);

function diagonal(points) {
  const values = points.flatMap(([x, y]) => [x, y]);
  return [Math.min(...values), Math.max(...values)].map((value) => [value, value]);
}

/** Each has its `points`, its axes, and the dashed `guide` to compare it with. */
function plotsOf(model, curves) {
  const classes = curves.class != null;
  const target = (name) => ({ name, scale: true, format: (value) => amount(model, value) });
  const scale = classes ? share : target;
  const whole = diagonal([[0, 1]]);
  const scatter = pairs(curves.scatter, "predicted", "actual");
  const calibration = pairs(curves.calibration, "predicted", "observed");
  return [
    {
      title: "ROC",
      note: "Catching more costs more false alarms. The nearer the top left, the better.",
      points: pairs(curves.roc, "false_positive_rate", "true_positive_rate"),
      axes: [share("False alarms"), share("Caught")],
      guide: whole,
    },
    {
      title: "Precision and recall",
      note: "How many of the flagged rows are right, as more are caught. Higher is better.",
      points: pairs(curves.precision_recall, "recall", "precision"),
      axes: [share("Caught (recall)"), share("Right (precision)")],
      guide: level(curves.precision_recall.at(-1)?.precision),
    },
    {
      title: "Predicted against actual",
      note: "Each dot is a row. The nearer the dashed line, the better.",
      points: scatter,
      axes: [target("Predicted"), target("Actual")],
      guide: diagonal(scatter),
      series: { type: "scatter", symbolSize: 6, itemStyle: { opacity: 0.55 } },
    },
    {
      title: "Lift",
      note: "How many times more you find at the top of the ranking than by picking at random.",
      points: pairs(curves.lift, "share", "lift"),
      axes: [share("Rows taken from the top"), { name: "Lift", format: (value) => `${number(value)}×` }],
      guide: level(1),
    },
    {
      title: "Calibration",
      note: "On the dashed line, what it predicts is what happens on average.",
      points: calibration,
      axes: [scale("Predicted"), scale("Observed")],
      guide: classes ? whole : diagonal(calibration),
      series: { showSymbol: true, symbol: "circle", symbolSize: 7 },
    },
  ].filter(({ points }) => points.length > 0);
}

function optionOf({ points, axes: [x, y], guide, series }, color) {
  const axis = ({ format, ...rest }) => ({
    type: "value",
    nameLocation: "middle",
    nameGap: 28,
    axisLine: { onZero: false },
    axisLabel: { formatter: format, hideOverlap: true },
    ...rest,
  });
  function formatter(hovered) {
    const [across, up, threshold] = [hovered].flat()[0].value;
    const from = threshold == null ? "" : `\nThreshold: ${number(threshold)}`;
    return `${x.name}: ${x.format(across)}\n${y.name}: ${y.format(up)}${from}`;
  }
  const dashed = { color: MUTED, type: "dashed", width: 1 };
  return {
    color: [color],
    grid: { left: 56, right: 18, top: 12, bottom: 44 },
    tooltip: { trigger: series?.type ? "item" : "axis", formatter },
    xAxis: axis(x),
    yAxis: { ...axis(y), nameGap: 42 },
    series: [
      { type: "line", data: points, showSymbol: false, ...series },
      { type: "line", data: guide, symbol: "none", silent: true, tooltip: { show: false }, lineStyle: dashed },
    ],
  };
}

function Plots({ model, curves }) {
  const plots = useMemo(
    () => plotsOf(model, curves).map((plot) => ({ ...plot, option: optionOf(plot, classColor(model, curves.class)) })),
    [curves],
  );
  const figure = ({ title, note, option }) => html`
    <div key=${title}>
      <h3>${title}</h3>
      <small>${note}</small>
      <${Chart} option=${option} label=${title} height=${220} />
    </div>
  `;
  return html`<div class="curves">${plots.map(figure)}</div>`;
}

export function Curves({ model, query }) {
  const reply = useReply({ path: ["models", model.name, "curves"], query: { class: query.get("class") } });
  const shown = reply.data?.class;
  const subject = shown == null ? "On" : `For “${classWords(model, shown).text}” against the rest, on`;
  const note = reply.data && `${subject} ${counted(reply.data.rows, "unseen row")}.`;
  const chooser = model.classes && html`<${ClassChooser} options=${classOptions(model)} value=${shown} />`;
  return html`
    <${Card} title="Curves" note=${note} actions=${chooser} request=${reply.request}>
      <${Loaded} reply=${reply}>${(curves) => html`<${Plots} model=${model} curves=${curves} />`}<//>
    <//>
  `;
}
