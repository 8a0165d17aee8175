// The first page: the datasets, and the way to make one.

import { html } from "../vendor/preact-htm.js";
import { useReply } from "../lib/api.js";
import { counted, number } from "../lib/format.js";
import { MayWrite, useMayWrite } from "../lib/key.js";
import { Badge, Card, Heading } from "../lib/parts.js";
import { queryText, to } from "../lib/routes.js";
import { Empty, Loaded } from "../lib/states.js";
import { totalRows } from "./dataset/schema.js";
import { Upload } from "./dataset/upload.js";

const INTRO = "Kinwise learns from related tables, and explains each prediction with real, similar cases.";
const STEPS = [
  ["Add your tables", "Drop the files in as they are. Column kinds and keys are found for you."],
  ["Ask a question", "Predict a column or what happens next, or find segments."],
  ["See why", "Each answer comes with its reasons and its precedents."],
];

const DatasetRow = ({ dataset, tables = Object.keys(dataset.tables) }) => html`
  <tr>
    <th scope="row" class="clip"><a href=${to.dataset(dataset.name)}>${dataset.name}</a></th>
    <td class="table-names clip" title=${tables.join(", ")}>
      ${counted(tables.length, "table")} <span class="muted">${tables.join(", ")}</span>
    </td>
    <td class="number">${number(totalRows(dataset))}</td>
    <td>
      ${dataset.warnings.length > 0 && html`<${Badge} tone="warn">${counted(dataset.warnings.length, "warning")}<//>`}
    </td>
    <td class="number">
      <${MayWrite}>
        <a class="button" href=${to.train(dataset.name)} aria-label=${`Train on ${dataset.name}`}>Train</a>
      <//>
    </td>
  </tr>
`;

function DatasetList({ page: { items, next } }) {
  const mayWrite = useMayWrite();
  if (!items.length) {
    return html`<${Empty} title="No datasets yet" text=${mayWrite && "Drop some files above to make the first."} />`;
  }
  return html`
    <table>
      <thead>
        <tr>
          <th>Name</th>
          <th>Tables</th>
          <th class="number">Rows</th>
          <th colspan="2"><span class="visually-hidden">Warnings and actions</span></th>
        </tr>
      </thead>
      <tbody>
        ${items.map((dataset) => html`<${DatasetRow} key=${dataset.name} dataset=${dataset} />`)}
      </tbody>
    </table>
    ${next && html`<a href=${to.datasets() + queryText({ cursor: next })}>More datasets</a>`}
  `;
}

export function DatasetsPage({ query }) {
  const reply = useReply({ path: ["datasets"], query: { cursor: query.get("cursor") } });
  return html`
    <${Heading} title="Datasets" note=${INTRO} />
    <${MayWrite}>
      <ol class="first-steps" aria-label="How it works">
        ${STEPS.map(([title, text]) => html`<li><b>${title}</b><span class="muted">${text}</span></li>`)}
      </ol>
      <${Upload} taken=${reply.data?.items.map(({ name }) => name) ?? []} />
    <//>
    <${Card} title="Your datasets" request=${reply.request}>
      <${Loaded} reply=${reply}>${(page) => html`<${DatasetList} page=${page} />`}<//>
    <//>
  `;
}
