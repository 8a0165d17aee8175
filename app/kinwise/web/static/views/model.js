// A model's own pages, and its training while that lasts.

import { html } from "../vendor/preact-htm.js";
import { isUnderWay } from "../lib/following.js";
import { JobProgress, useSeen } from "../lib/job.js";
import { ModelFrame } from "../lib/model-frame.js";
import { Card } from "../lib/parts.js";
import { Empty, Failure } from "../lib/states.js";
import { Actions } from "./model/actions.js";
import { Drift } from "./model/drift.js";
import { Duplicates } from "./model/duplicates.js";
import { Evaluations } from "./model/evaluations.js";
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
  ["evaluations", Evaluations],
  ["look-alikes", LookAlikes],
  ["duplicates", Duplicates],
  ["outliers", Outliers],
  ["drift", Drift],
  ["track-record", TrackRecord],
  ["versions", Versions],
  ["recommendations", Recommendations],
  ["audience", Audience],
]);

function Stopped({ model }) {
  useSeen(model.job);
  return html`<${Failure} error=${model.error ?? { detail: "Its training was cancelled. Retrain it to try again." }} />`;
}

function Unready({ model, reload }) {
  return html`
    ${
      isUnderWay(model)
        ? html`<${Card} title="Training" note="You may leave this page: the work goes on.">
            <${JobProgress} key=${model.job} job=${model.job} onEnd=${reload} />
          <//>`
        : html`<${Stopped} model=${model} />`
    }
    <${Settings} model=${model} />
  `;
}

export function ModelPage({ model: name, tab, query }) {
  function content(model, { reload }) {
    const Tab = model.item_table && !tab ? RecommenderOverview : TABS.get(tab);
    if (!Tab) return html`<${Empty} title="There is no such page" />`;
    if (model.status !== "ready") return html`<${Unready} model=${model} reload=${reload} />`;
    return html`<${Tab} key=${model.version} model=${model} query=${query} reload=${reload} />`;
  }
  const actions = (model) => html`<${Actions} model=${model} />`;
  return html`<${ModelFrame} name=${name} tab=${tab} actions=${actions}>${content}<//>`;
}
