// The list of models.

import { html, useEffect, useState } from "../vendor/preact-htm.js";
import { useReply } from "../lib/api.js";
import { counted, MISSING, percent } from "../lib/format.js";
import { isTraining, questionText, StatusBadges } from "../lib/model-frame.js";
import { Card, Curl, Heading } from "../lib/parts.js";
import { to } from "../lib/routes.js";
import { Empty, Loaded } from "../lib/states.js";
import { ImportDialog } from "./model/import.js";
import { limitOf, More } from "./model/parts.js";
import { headline } from "./model/scores.js";
import { listHeadline } from "./recommender/overview.js";

const PAGE = 100;
const POLL_MS = 1000;

function Progress({ model, onChange }) {
  const reply = useReply({ path: ["jobs", model.job] });
  const job = reply.data;
  useEffect(() => {
    if (reply.loading) return;
    if (job?.status !== model.status) onChange();
    const timer = setTimeout(reply.reload, POLL_MS);
    return () => clearTimeout(timer);
  }, [reply.loading]);
  const done = job?.progress ?? 0;
  return html`<progress aria-label=${`Training ${model.name}`} value=${done} /><small>${percent(done, 0)}</small>`;
}

function Score({ model }) {
  const score = (model.item_table ? listHeadline : headline)(model);
  if (!score) return html`<span class="muted">${MISSING}</span>`;
  return html`<strong>${score.value}</strong> ${score.short}
    ${score.baseline && html`<small class="line">baseline ${score.baseline}</small>`}`;
}

const Row = ({ model, reload }) => html`
  <tr>
    <th scope="row"><a href=${to.model(model.name)}>${model.name}</a></th>
    <td class="question">
      ${questionText(model)}
      <small class="line">
        ${model.dataset ? html`<a href=${to.dataset(model.dataset)}>${model.dataset}</a>` : "no dataset"}
        ${` · ${counted(model.examples, "example")}`}
      </small>
    </td>
    <td>${model.algorithm}</td>
    <td>
      <div class="row">
        <${StatusBadges} model=${model} />
        ${isTraining(model) && html`<${Progress} model=${model} onChange=${reload} />`}
      </div>
    </td>
    <td class="number"><${Score} model=${model} /></td>
  </tr>
`;

function ModelTable({ page, reload }) {
  if (page.total === 0) {
    const text = "A model learns one question from a dataset's tables. Open a dataset to train the first.";
    return html`<${Empty} title="No models yet" text=${text}>
      <a class="button primary" href=${to.datasets()}>Choose a dataset</a>
    <//>`;
  }
  return html`
    <${Card} class="scroll">
      <table class="model-list" aria-label="Models">
        <thead>
          <tr>
            <th>Model</th>
            <th>Question</th>
            <th>Algorithm</th>
            <th>Status</th>
            <th class="number">Score</th>
          </tr>
        </thead>
        <tbody>
          ${page.items.map((model) => html`<${Row} key=${model.name} model=${model} reload=${reload} />`)}
        </tbody>
      </table>
    <//>
    <${More} page=${page} step=${PAGE} />
  `;
}

export function ModelsPage({ query }) {
  const reply = useReply({ path: ["models"], query: { limit: limitOf(query, PAGE) } });
  const [importing, setImporting] = useState(false);
  return html`
    <${Heading} title="Models" note="A baseline is what always guessing the commonest class, the mean, or a plain list would score.">
      <${Curl} request=${reply.request} about="Models" />
      <button type="button" onClick=${() => setImporting(true)}>Import a model</button>
    <//>
    <${Loaded} reply=${reply}>${(page) => html`<${ModelTable} page=${page} reload=${reply.reload} />`}<//>
    ${importing && html`<${ImportDialog} onClose=${() => setImporting(false)} />`}
  `;
}
