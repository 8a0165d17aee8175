// The list of models.

import { html, useState } from "../vendor/preact-htm.js";
import { useReply } from "../lib/api.js";
import { counted, MISSING } from "../lib/format.js";
import { MayWrite } from "../lib/key.js";
import { questionText, StatusBadges } from "../lib/model-frame.js";
import { Card, Curl, Heading } from "../lib/parts.js";
import { to } from "../lib/routes.js";
import { Empty, Loaded } from "../lib/states.js";
import { ImportDialog } from "./model/import.js";
import { limitOf, More } from "./model/parts.js";
import { headline } from "./model/scores.js";
import { listHeadline } from "./recommender/overview.js";

const PAGE = 100;

function Score({ model }) {
  const score = (model.item_table ? listHeadline : headline)(model);
  if (!score) return html`<span class="muted">${MISSING}</span>`;
  return html`<strong>${score.value}</strong> ${score.short}
    ${score.baseline && html`<small class="line">baseline ${score.baseline}</small>`}`;
}

const Row = ({ model }) => html`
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
      <div class="row"><${StatusBadges} model=${model} /></div>
    </td>
    <td class="number"><${Score} model=${model} /></td>
  </tr>
`;

function ModelTable({ page }) {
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
          ${page.items.map((model) => html`<${Row} key=${model.name} model=${model} />`)}
        </tbody>
      </table>
    <//>
    <${More} page=${page} step=${PAGE} />
  `;
}

export function ModelsPage({ query }) {
  const reply = useReply({ path: ["models"], query: { limit: limitOf(query, PAGE) } });
  const [importing, setImporting] = useState(query.has("import"));
  return html`
    <${Heading} title="Models" note="A baseline is what always guessing the commonest class, the mean, or a plain list would score.">
      <${Curl} request=${reply.request} about="Models" />
      <${MayWrite}><button type="button" onClick=${() => setImporting(true)}>Import a model</button><//>
    <//>
    <${Loaded} reply=${reply}>${(page) => html`<${ModelTable} page=${page} />`}<//>
    ${importing && html`<${MayWrite}><${ImportDialog} onClose=${() => setImporting(false)} /><//>`}
  `;
}
