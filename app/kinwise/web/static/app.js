// The frame round every view, and which view each URL shows.

import { html, render, useEffect, useErrorBoundary, useLayoutEffect, useRef } from "./vendor/preact-htm.js";
import { KeyGate, Session } from "./lib/key.js";
import { match, to, useLocation } from "./lib/routes.js";
import { Empty, Failure } from "./lib/states.js";
import { DatasetPage } from "./views/dataset.js";
import { DatasetsPage } from "./views/datasets.js";
import { EvaluationPage } from "./views/evaluation.js";
import { Jobs } from "./views/jobs.js";
import { ModelPage } from "./views/model.js";
import { ModelsPage } from "./views/models.js";
import { PredictionsPage } from "./views/predictions.js";
import { RecordPage } from "./views/record.js";
import { TrainPage } from "./views/train.js";

// A view is given the parts that its pattern names, and `query`.
const VIEWS = {
  "": DatasetsPage,
  datasets: DatasetsPage,
  "datasets/:dataset": DatasetPage,
  "datasets/:dataset/train": TrainPage,
  "evaluations/:id": EvaluationPage,
  models: ModelsPage,
  "models/:model": ModelPage,
  "models/:model/predictions": PredictionsPage,
  "models/:model/record": RecordPage,
  "models/:model/:tab": ModelPage,
};

function View({ path, query }) {
  const [error, forget] = useErrorBoundary((fault) => console.error(fault));
  useEffect(() => void (error && forget()), [String(query)]);
  if (error) return html`<${Failure} error=${error} />`;
  for (const [pattern, Page] of Object.entries(VIEWS)) {
    const parts = match(pattern, path);
    if (parts) return html`<${Page} ...${parts} query=${query} />`;
  }
  return html`<${Empty} title="There is no such page"><a class="button" href=${to.datasets()}>See the datasets</a><//>`;
}

function App() {
  const { path, query } = useLocation();
  const main = useRef();
  const page = path.join("/");
  const focusMain = () => main.current.focus({ preventScroll: true });
  useLayoutEffect(() => {
    scrollTo(0, 0);
    focusMain();
  }, [page]);
  const current = (section) => (((path[0] === "evaluations" ? "models" : path[0]) ?? "datasets") === section ? "page" : null);
  return html`
    <header class="top">
      <button class="skip" onClick=${focusMain}>Skip to the content</button>
      <a class="brand" href=${to.datasets()}><img src="static/logo.svg" alt="" />Kinwise</a>
      <nav aria-label="Sections">
        <a href=${to.datasets()} aria-current=${current("datasets")}>Datasets</a>
        <a href=${to.models()} aria-current=${current("models")}>Models</a>
      </nav>
      <a class="aside" href="docs">API reference</a>
      <${Session} />
    </header>
    <${Jobs} page=${page} />
    <main ref=${main} tabindex="-1">
      <${KeyGate}><${View} key=${page} path=${path} query=${query} /><//>
    </main>
  `;
}

render(html`<${App} />`, document.getElementById("app"));
