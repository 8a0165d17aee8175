// A model at a glance: how good it is, what it depends on, and how it was made.

import { html } from "../../vendor/preact-htm.js";
import { useReply } from "../../lib/api.js";
import { counted, number, percent, shown } from "../../lib/format.js";
import { Card, Warnings } from "../../lib/parts.js";
import { Population } from "../../lib/population.js";
import { to } from "../../lib/routes.js";
import { Loaded } from "../../lib/states.js";
import { classWords } from "../../lib/words.js";
import { Curves } from "./curves.js";
import { Bars, Facts, limitOf, More } from "./parts.js";
import { OneRule, Scores } from "./scores.js";

const FIRST_IMPORTANCES = 10;

function noteOf({ column, mostly }) {
  if (mostly) return `Mostly: ${mostly}`;
  return column === null && "The rows themselves, not their columns";
}

function Importances({ model, query }) {
  const limit = limitOf(query, FIRST_IMPORTANCES);
  const reply = useReply({ path: ["models", model.name, "importances"], query: { limit } });
  const loss = model.task === "regression" ? "squared error" : "log loss";
  const note = `The ${loss} that scrambling a column adds.`;
  const list = (page) => html`
    ${
      !page.items.some(({ importance }) => importance > 0) &&
      html`<p class="muted">No single column makes a difference.</p>`
    }
    <${Bars}
      label="Importances"
      bars=${page.items.map((each) => [each, each.importance, noteOf(each)])}
      format=${(value) => number(Number(value.toPrecision(2)))}
    />
    <${More} page=${page} step=${20} />
  `;
  return html`
    <${Card} title="What matters most" note=${note} request=${reply.request}>
      <${Loaded} reply=${reply}>${list}<//>
    <//>
  `;
}

const setting = (value) => (typeof value === "object" ? JSON.stringify(value, null, 1) : shown(value));

export function Settings({ model }) {
  const asked = Object.entries(model.request).map(([name, value]) => [
    name,
    name === "train_keys" && value ? counted(value.length, "key") : setting(value),
  ]);
  const views = model.views.filter(({ share }) => share > 0).map(({ name, share }) => `${name} ${percent(share, 0)}`);
  const made = [
    ["version", model.version],
    [
      "trained",
      new Date(model.imported?.trained_at ?? model.created_at).toLocaleString("en-GB", {
        dateStyle: "medium",
        timeStyle: "short",
      }),
    ],
    ["attributes", model.inputs.length || null],
    ["class of interest", model.positive && classWords(model, model.positive).text],
    ["threshold", model.threshold],
    ["cut-offs", model.cutoffs && `${model.cutoffs.length}, from ${model.cutoffs[0].at} to ${model.cutoffs.at(-1).at}`],
    ["views", views.join(", ") || null],
    ...Object.entries(model.params),
  ].flatMap(([name, value]) => (value == null ? [] : [[name, setting(value)]]));
  return html`
    <div class="halves">
      <${Card} title="The request" note="What was asked for." request=${{ path: ["models"], json: model.request }}>
        <${Facts} facts=${asked} />
      <//>
      ${
        model.status === "ready" &&
        html`<${Card} title="The model" note="Its parameters, as given or chosen."><${Facts} facts=${made} /><//>`
      }
    </div>
  `;
}

/** What a model with no held-out scores is for. */
function Unscored({ model: { name, task } }) {
  const notice = (text, tab, label) =>
    html`<p class="notice row spread">${text}<a class="button" href=${to.model(name, tab)}>${label}</a></p>`;
  if (task === "clustering")
    return notice(
      "It groups similar rows, and has no target to score or to explain.",
      "prototypes",
      "See the segments",
    );
  const reason = task ? "had too few rows to hold any out" : "finds similar rows and has no target";
  return notice(`It ${reason}, so it has no scores, curves or importances.`, "map", "See the map");
}

export const Overview = ({ model, query }) => html`
  <${Population} population=${model.population} />
  ${!model.metrics && html`<${Unscored} model=${model} />`}
  <${Scores} model=${model} />
  <${Warnings} warnings=${model.warnings} />
  <${OneRule} model=${model} />
  ${
    model.metrics &&
    html`<div class="evidence">
      <${Importances} model=${model} query=${query} />
      <${Curves} model=${model} query=${query} />
    </div>`
  }
  <${Settings} model=${model} />
`;
