// A model's versions: what was decided about each, promoting and deleting them, and comparing them on the same rows.

import { html, useState } from "../../vendor/preact-htm.js";
import { call, useReply } from "../../lib/api.js";
import { Confirmed } from "../../lib/confirm.js";
import { counted, MISSING, number, percent } from "../../lib/format.js";
import { plain } from "../../lib/messages.js";
import { Badge, Card } from "../../lib/parts.js";
import { go, to } from "../../lib/routes.js";
import { Loaded, Sentence } from "../../lib/states.js";

const MEASURES = [
  ["log_loss", "Log loss", number],
  ["auc", "AUC", number],
  ["calibration_error", "Calibration error", percent],
  ["predicted_rate", "Predicted rate", percent],
  ["actual_rate", "Actual rate", percent],
  ["mse", "Mean squared error", number],
  ["r2", "R²", number],
  ["predicted_mean", "Predicted mean", number],
  ["actual_mean", "Actual mean", number],
  ["map", "MAP", percent],
  ["recall", "Recall", percent],
  ["hit_rate", "Hit rate", percent],
];
const HEADLINES = ["auc", "r2", "map"];
const OUTCOMES = { promoted: "Promoted", held_back: "Held back", unchanged: "Nothing new" };

function headline({ metrics }) {
  const [name, label, shown] = MEASURES.find(([each]) => HEADLINES.includes(each) && metrics?.[each] != null) ?? [];
  return name ? `${label} ${shown(metrics[name])}` : MISSING;
}

function Figures({ label, scored }) {
  const measures = MEASURES.filter(([name]) => scored[0].metrics[name] != null);
  return html`<div class="scroll">
    <table aria-label=${label}>
      <thead>
        <tr>
          <th scope="col">Version</th>
          ${measures.map(([, title]) => html`<th scope="col" class="number">${title}</th>`)}
        </tr>
      </thead>
      <tbody>
        ${scored.map(
          ({ version, metrics }) => html`<tr>
            <th scope="row">${version}</th>
            ${measures.map(([name, , shown]) => html`<td class="number">${shown(metrics[name])}</td>`)}
          </tr>`,
        )}
      </tbody>
    </table>
  </div>`;
}

function Decision({ decision }) {
  const { outcome, version, text, old } = decision;
  return html`<${Card} title=${version ? `${OUTCOMES[outcome]}: version ${version}` : OUTCOMES[outcome]} note="As decided when it was retrained.">
    <p role="status"><${Sentence} text=${plain(text)} /></p>
    ${old && html`<${Figures} label="Decision" scored=${[decision.new, old]} />`}
  <//>`;
}

function Row({ model, version: each, onChange }) {
  const path = ["models", model.name, "versions", each.version];
  const work = (request) => call(request).then(onChange);
  const shared = { work, what: `version ${each.version}`, noun: "this version" };
  const isOlder = each.version < model.version;
  return html`<tr>
    <th scope="row">${each.version}</th>
    <td>
      <div class="row">
        ${each.live && html`<${Badge} tone="good">live<//>`}
        ${!each.live && each.decision?.outcome === "held_back" && html`<${Badge} tone="warn">held back<//>`}
        ${each.cleaned_at && html`<${Badge} title="It was fitted again without deleted rows">cleaned<//>`}
        ${each.decision && html`<a href=${to.model(model.name, "versions", { why: each.version })}>Why</a>`}
      </div>
    </td>
    <td>${new Date(each.created_at).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" })}</td>
    <td class="number">${number(each.examples)}</td>
    <td>${headline(each)}</td>
    <td>
      ${
        !each.live &&
        html`<div class="row">
          <${Confirmed} ...${shared} verb=${isOlder ? "Roll back to" : "Promote"} label=${isOlder && "Roll back"} request=${{ method: "POST", path: [...path, "promote"] }}>
            It answers every query from now on. Version ${model.version} is kept.
          <//>
          <${Confirmed} ...${shared} verb="Delete" tone="danger" request=${{ method: "DELETE", path }}>
            It is deleted for good. The live version is not changed.
          <//>
        </div>`
      }
    </td>
  </tr>`;
}

function Comparison({ model }) {
  const [asked, setAsked] = useState(false);
  const request = { path: ["models", model.name, "version-comparison"] };
  const reply = useReply(asked ? request : null);
  const shown = ({ text, versions }) => html`
    <p role="status">${text}</p>
    ${versions.length > 0 && html`<${Figures} label="Comparison" scored=${versions} />`}
  `;
  return html`<${Card}
    title="On the same rows"
    note="The latest rows that none of the versions learnt from."
    request=${request}
    actions=${!asked && html`<button type="button" onClick=${() => setAsked(true)}>Compare</button>`}
  >
    ${asked && html`<${Loaded} reply=${reply} label="Comparing">${shown}<//>`}
  <//>`;
}

/** The query may name the job that has just `decided`, or the version to tell `why` of. By default, it is the newest. */
export function Versions({ model, query, reload }) {
  const reply = useReply({ path: ["models", model.name, "versions"] });
  const job = useReply(query.get("decided") ? { path: ["jobs", query.get("decided")] } : null);
  function changed() {
    go(to.model(model.name, "versions"), { replace: true });
    reply.reload();
    reload();
  }
  function content({ items }) {
    const told = items.find(({ version }) => String(version) === query.get("why")) ?? items[0];
    const decision = job.request ? job.data?.result : told.decision;
    const note = `${counted(items.length, "version")} kept. Each score is from that version's own held-out rows.`;
    return html`
      ${decision && html`<${Decision} decision=${decision} />`}
      <${Card} title="Versions" note=${note} request=${reply.request}>
        <div class="scroll">
          <table aria-label="Versions">
            <thead>
              <tr>
                <th scope="col">Version</th>
                <th scope="col">State</th>
                <th scope="col">Made</th>
                <th scope="col" class="number">Examples</th>
                <th scope="col">Score</th>
                <th scope="col">Actions</th>
              </tr>
            </thead>
            <tbody>
              ${items.map((each) => html`<${Row} key=${each.version} model=${model} version=${each} onChange=${changed} />`)}
            </tbody>
          </table>
        </div>
      <//>
      ${items.length > 1 && model.metrics && model.dataset && html`<${Comparison} key=${items.length} model=${model} />`}
    `;
  }
  return html`<${Loaded} reply=${reply}>${content}<//>`;
}
