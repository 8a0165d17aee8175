// What each run promised, beside what then happened.

import { html, useMemo } from "../../vendor/preact-htm.js";
import { call, download, useAction, useReply } from "../../lib/api.js";
import { Chart, COLORS, MUTED } from "../../lib/chart.js";
import { Confirmed } from "../../lib/confirm.js";
import { counted, MISSING, number, percent } from "../../lib/format.js";
import { MayWrite } from "../../lib/key.js";
import { Badge, Card, Select, Warnings } from "../../lib/parts.js";
import { Empty, Failure, Loaded } from "../../lib/states.js";
import { amount, classOptions, classWords } from "../../lib/words.js";
import { choose, limitOf, More, Tile } from "./parts.js";

const PAGE = 120;
const decimal = (value) => (value == null ? MISSING : value.toFixed(3));
// The first that a model has is shown unless another is chosen.
const METRICS = {
  auc: ["AUC", decimal],
  accuracy: ["Accuracy", percent],
  average_precision: ["Average precision", decimal],
  log_loss: ["Log loss", decimal],
  calibration_error: ["Calibration error", decimal],
  mae: ["Mean error", number],
  r2: ["R²", decimal],
  coverage: ["Interval coverage", percent],
  map: ["MAP", percent],
  recall: ["Recall", percent],
  hit_rate: ["Hit rate", percent],
  new_map: ["MAP of new items", percent],
};

const when = (run) => run.at.replace("T", " ");
const instant = ({ at }) => Date.parse(at.includes("T") ? `${at}Z` : at);

/** How a run's predicted and actual rate are named, read and written. */
function rateOf(model, label) {
  if (model.task === "regression") return { title: "Mean", format: (value) => amount(model, value) };
  if (model.item_table) return { title: "Entries chosen", format: percent };
  return { title: `Share of “${classWords(model, label).name}”`, format: percent, label };
}

const rates = (run, { label }) =>
  label == null
    ? [run.predicted_rate, run.actual_rate]
    : [run.classes?.[label]?.predicted, run.classes?.[label]?.actual];

/** `read(run)` gives what was said and what came of it, which `names` name. */
function optionOf(runs, names, read, format) {
  const series = (side, color, type) => ({
    name: names[side],
    type: "line",
    color,
    symbol: "circle",
    symbolSize: runs.length > 40 ? 3 : 7,
    lineStyle: { type },
    data: runs.toReversed().map((run) => ({ value: [instant(run), read(run)[side] ?? null], run })),
  });
  function formatter([{ data }]) {
    const lines = names.map((name, side) => `${name}: ${format(read(data.run)[side])}`);
    return [`${when(data.run)}, version ${data.run.version}`, ...lines].join("\n");
  }
  return {
    useUTC: true,
    grid: { left: 56, right: 24, top: 32, bottom: 28 },
    legend: { top: 0, right: 0 },
    tooltip: { trigger: "axis", formatter },
    xAxis: { type: "time", splitNumber: 4, axisLabel: { hideOverlap: true, color: "#475569" } },
    yAxis: { type: "value", scale: true, axisLabel: { formatter: (value) => format(value) } },
    series: [series(0, MUTED, "dashed"), series(1, COLORS[0], "solid")],
  };
}

function Plots({ runs, metric, rate }) {
  const [title, format] = METRICS[metric];
  const plots = useMemo(() => {
    const fair = runs.filter((run) => !run.in_training);
    const figures = (run) => [run.promised?.[metric], run.realised?.[metric]];
    return [
      [title, optionOf(fair, ["Promised", "Realised"], figures, format)],
      [rate.title, optionOf(fair, ["Predicted", "Actual"], (run) => rates(run, rate), rate.format)],
    ];
  }, [runs, metric, rate.label]);
  const figure = ([name, option]) =>
    html`<div>
      <h3>${name}</h3>
      <${Chart} option=${option} label=${`${name}, by run`} height=${240} />
    </div>`;
  return html`<div class="curves">${plots.map(figure)}</div>`;
}

function Latest({ run, metric, rate }) {
  const [title, format] = METRICS[metric];
  const [predicted, actual] = rates(run, rate);
  return html`
    <div class="score-tiles">
      <${Tile} title="Latest run with outcomes" value=${run.at.slice(0, 10)}>
        <small>Version ${run.version}, judged on ${counted(run.outcomes, "outcome")}.</small>
      <//>
      <${Tile} title=${`${title}, realised`} value=${format(run.realised[metric])}>
        <small>It promised ${format(run.promised?.[metric])}.</small>
      <//>
      <${Tile} title=${`${rate.title}, actual`} value=${rate.format(actual)}>
        <small>It predicted ${rate.format(predicted)}.</small>
      <//>
    </div>
  `;
}

function outcomesText({ status, due, outcomes, awaited }) {
  if (status === "pending") return due ? `due ${due.slice(0, 10)}` : `${number(awaited)} awaited`;
  return awaited ? `${number(outcomes)} of ${number(outcomes + awaited)}` : number(outcomes);
}

function RunActions({ model, run, reload }) {
  const saving = useAction();
  const path = ["models", model.name, "runs", run.id];
  const file = { path: [...path, "predictions"], query: { format: "csv" } };
  const save = () => saving.run(() => download(file, `${model.name}-run-${run.at.slice(0, 10)}.csv`));
  return html`
    <td class="number">
      <button type="button" aria-label=${`The run at ${when(run)} as CSV`} disabled=${saving.busy} onClick=${save}>
        ↓ CSV
      </button>
      ${" "}
      <${Confirmed}
        verb="Delete"
        label="✕"
        what=${`the run at ${when(run)}`}
        noun="the run"
        tone="danger"
        request=${{ method: "DELETE", path }}
        work=${(request) => call(request).then(reload)}
      >
        Its scores are deleted for good, and it leaves the track record.
      <//>
      <${Failure} error=${saving.error} />
    </td>
  `;
}

/** `columns` lists [heading, a run's text]. */
const RunTable = ({ model, runs, columns, reload }) => html`
  <div class="scroll">
    <table aria-label="Runs">
      <thead>
        <tr>
          <th>At</th>
          ${columns.map(([heading]) => html`<th class="number">${heading}</th>`)}
          <th class="number">Scores</th>
        </tr>
      </thead>
      <tbody>
        ${runs.map(
          (run) =>
            html`<tr key=${run.id}>
              <th scope="row">${when(run)} ${run.in_training && html`<${Badge} tone="warn">in training<//>`}</th>
              ${columns.map(([, text]) => html`<td class="number">${text(run)}</td>`)}
              <${RunActions} model=${model} run=${run} reload=${reload} />
            </tr>`,
        )}
      </tbody>
    </table>
  </div>
`;

export function TrackRecord({ model, query }) {
  const judged = model.task !== "clustering";
  const path = ["models", model.name];
  const reply = useReply({ path: [...path, judged ? "track-record" : "runs"], query: { limit: limitOf(query, PAGE) } });
  const starting = useAction();
  const runs = reply.data?.items ?? [];
  const has = (name) => [model.metrics, ...runs.map((run) => run.realised)].some((each) => each?.[name] != null);
  const metrics = Object.keys(METRICS).filter(has);
  const metric = metrics.includes(query.get("metric")) ? query.get("metric") : metrics[0];
  const rate = rateOf(model, query.get("class") ?? model.positive ?? model.classes?.[0]);
  const figure = (side) => (run) => METRICS[metric][1](run[side]?.[metric]);
  const outcomes = [
    ["Promised", figure("promised")],
    ["Realised", figure("realised")],
    ["Predicted", (run) => rate.format(rates(run, rate)[0])],
    ["Actual", (run) => rate.format(rates(run, rate)[1])],
    ["Outcomes", outcomesText],
  ];
  const columns = [
    ["Version", (run) => run.version],
    ...(judged && metric ? outcomes : [["Rows", (run) => number(run.rows)]]),
    ["Drifted", ({ drift }) => (drift ? `${drift.moved} of ${drift.attributes}` : MISSING)],
  ];
  const start = () => starting.run(() => call({ path: [...path, "runs"], json: {} }));
  const chooser = (name, label, options, value) =>
    html`<${Select} aria-label=${label} options=${options} value=${value} onChange=${(to) => choose({ [name]: to })} />`;
  const titled = metrics.map((name) => [name, METRICS[name][0]]);
  const actions = html`
    ${judged && metric && chooser("metric", "Metric", titled, metric)}
    ${judged && model.classes?.length > 2 && chooser("class", "Class", classOptions(model), rate.label)}
    <${MayWrite}><button type="button" disabled=${starting.busy} onClick=${start}>Run now</button><//>
  `;
  function content(page) {
    if (!page.total)
      return html`<${Empty} title="No run yet" text="A run keeps every row's score. kinwise refresh makes one a night." />`;
    const warnings = new Map(runs.toReversed().flatMap((run) => run.warnings.map((each) => [each.code, each])));
    return html`
      ${page.latest && metric && html`<${Latest} run=${page.latest} metric=${metric} rate=${rate} />`}
      ${page.latest && metric && html`<${Plots} runs=${runs} metric=${metric} rate=${rate} />`}
      <${Warnings} warnings=${[...warnings.values()]} />
      <${RunTable} model=${model} runs=${runs} columns=${columns} reload=${reply.reload} />
      <${More} page=${page} step=${PAGE} />
    `;
  }
  const note = judged ? "The scores as they were given, against what then happened." : "Each row's segment, as it was.";
  return html`
    <${Card} title=${judged ? "Promised and realised" : "Runs"} note=${note} actions=${actions} request=${reply.request}>
      <${Failure} error=${starting.error} />
      <${Loaded} reply=${reply}>${content}<//>
    <//>
  `;
}
