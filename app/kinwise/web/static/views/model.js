// A model's own pages, and its training while that lasts.

import { html } from "../vendor/preact-htm.js";
import { JobProgress } from "../lib/job.js";
import { isTraining, ModelFrame } from "../lib/model-frame.js";
import { Card } from "../lib/parts.js";
import { go, to } from "../lib/routes.js";
import { Empty, Failure } from "../lib/states.js";
import { Actions } from "./model/actions.js";
import { Drift } from "./model/drift.js";
import { Duplicates } from "./model/duplicates.js";
import { Groups } from "./model/groups.js";
import { LookAlikes } from "./model/look-alikes.js";
import { ModelMap } from "./model/map.js";
import { Outliers } from "./model/outliers.js";
import { Overview, Settings } from "./model/overview.js";
import { Prototypes } from "./model/prototypes.js";
import { TrackRecord } from "./model/track-record.js";
import { Versions } from "./model/versions.js";
import { Audience, Recommendations } from "./recommender/lists.js";
import { RecommenderOverview } from "./recommender/overview.js";

const TABS = new Map([
  [undefined, Overview],
  ["prototypes", Prototypes],
  ["map", ModelMap],
  ["groups", Groups],
  ["look-alikes", LookAlikes],
  ["duplicates", Duplicates],
  ["outliers", Outliers],
  ["drift", Drift],
  ["track-record", TrackRecord],
  ["versions", Versions],
  ["recommendations", Recommendations],
  ["audience", Audience],
]);

function Unready({ model, reload }) {
  const cancelled = { detail: "Its training was cancelled. Retrain it to try again." };
  return html`
    ${
      isTraining(model)
        ? html`<${Card} title="Training" note="You may leave this page: the work goes on.">
            <${JobProgress} key=${model.job} job=${model.job} onEnd=${reload} />
          <//>`
        : html`<${Failure} error=${model.error ?? cancelled} />`
    }
    <${Settings} model=${model} />
  `;
}

/** A ready model describes its old version until the new one serves, so the new one's job is kept in the URL. */
function Retraining({ model, job, reload }) {
  function ended({ status, result }) {
    if (status === "failed") return;
    go(result ? to.model(model.name, "versions", { decided: job }) : to.model(model.name), { replace: true });
    reload();
  }
  return html`
    <${Card} title="Retraining" note=${`Version ${model.version} serves until a new one is ready.`}>
      <${JobProgress} key=${job} job=${job} onEnd=${ended} />
    <//>
  `;
}

export function ModelPage({ model: name, tab, query }) {
  const job = query.get("job");
  function content(model, { reload }) {
    const Tab = model.item_table && !tab ? RecommenderOverview : TABS.get(tab);
    if (!Tab) return html`<${Empty} title="There is no such page" />`;
    if (model.status !== "ready") return html`<${Unready} model=${model} reload=${reload} />`;
    return html`
      ${job && html`<${Retraining} model=${model} job=${job} reload=${reload} />`}
      <${Tab} key=${model.version} model=${model} query=${query} reload=${reload} />
    `;
  }
  const actions = (model, { reload }) => html`<${Actions} model=${model} reload=${reload} />`;
  return html`<${ModelFrame} name=${name} tab=${tab} actions=${actions}>${content}<//>`;
}
