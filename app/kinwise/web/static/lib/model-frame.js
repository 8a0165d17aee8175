// The heading and tabs that all of a model's pages share.

import { html, useState } from "../vendor/preact-htm.js";
import { useReply } from "./api.js";
import { RetrainDialog } from "./confirm.js";
import { isUnderWay } from "./following.js";
import { counted, number } from "./format.js";
import { Subject } from "./messages.js";
import { Badge, Heading, Tabs } from "./parts.js";
import { to } from "./routes.js";
import { Empty, Loaded } from "./states.js";
import { questionText } from "./words.js";

export { questionText };

const STATUS_TONES = { ready: "good", queued: "info", running: "info", failed: "bad" };

export const StatusBadges = ({ model }) => html`
  <${Badge} tone=${STATUS_TONES[model.status]}>${model.status}<//>
  ${model.stale && html`<${Badge} tone="warn" title="Its dataset has changed since it was trained">stale<//>`}
  ${model.imported && html`<${Badge}>imported<//>`}
`;

const LIST_TABS = ["recommendations", "audience"];

/** Why a model does not have this tab, if it does not. */
function lack(model, tab) {
  if (tab && model.status !== "ready") return `The model is not ready: its status is ${model.status}.`;
  if (tab === "versions") return;
  if (model.item_table && tab && ![...LIST_TABS, "drift", "track-record"].includes(tab))
    return "It is a recommender: it lists items.";
  if (!model.item_table && LIST_TABS.includes(tab)) return "It is no recommender.";
  if (!model.dataset && tab && !["prototypes", "map"].includes(tab))
    return "It was imported without a dataset, so it cannot read tables. Import it again with one.";
  if (!model.task && tab === "prototypes") return "It has no target and no segments, so it has no prototypes.";
  if (!model.task && tab === "track-record") return "It has no target and no segments, so it has no scores to keep.";
  if (!model.request.target && tab === "evaluations") return "It has no target to be scored on.";
  if (!model.metrics && tab === "groups") return "It has no held-out predictions to compare.";
}

/** A model's pages, as [label, tab], by what they are for. */
const pagesOf = ({ task }) => ({
  Use: [
    ["Overview", undefined],
    ["Recommendations", "recommendations"],
    ["Audience", "audience"],
    [task ? "Predictions" : "Rows", "predictions"],
  ],
  Explore: [
    [task === "clustering" ? "Segments" : "Prototypes", "prototypes"],
    ["Map", "map"],
    ["Look-alikes", "look-alikes"],
    ["Duplicates", "duplicates"],
    ["Outliers", "outliers"],
  ],
  Check: [
    ["Groups", "groups"],
    ["Evaluations", "evaluations"],
  ],
  "Keep current": [
    [task === "clustering" ? "Runs" : "Track record", "track-record"],
    ["Drift", "drift"],
    ["Versions", "versions"],
  ],
});

/** Shows `children(model, reply)` under the tabs. `actions(model)` stand beside the title. */
export function ModelFrame({ name, tab, actions, children }) {
  const reply = useReply({ path: ["models", name] });
  const model = reply.data;
  const [retraining, setRetraining] = useState(false);
  const note =
    model &&
    html`${questionText(model)} · ${model.algorithm} · ${counted(model.examples, "example")}
    ${model.sample && ` drawn from ${number(model.sample.of)}`}
    ${(model.newest_version ?? 1) > 1 && ` · version ${model.version}`}
    ${!isUnderWay(model) && html`<span class="badges"><${StatusBadges} model=${model} /></span>`}`;
  const trail = [["Models", to.models()], ...(model?.dataset ? [[model.dataset, to.dataset(model.dataset)]] : [])];
  const groups = () =>
    Object.entries(pagesOf(model)).map(([caption, pages]) => [
      caption,
      pages.filter(([, each]) => !lack(model, each)).map(([label, each]) => [label, to.model(name, each), each === tab]),
    ]);
  const content = () =>
    lack(model, tab)
      ? html`<${Empty} title="This model does not have this page" text=${lack(model, tab)}>
          <a class="button" href=${to.model(name)}>See its overview</a>
        <//>`
      : children(model, reply);
  return html`<${Subject.Provider} value=${{ model, retrain: () => setRetraining(true) }}>
    <${Heading} title=${name} trail=${trail} note=${note}>${model && actions?.(model)}<//>
    ${model?.status === "ready" && html`<${Tabs} label="This model" groups=${groups()} />`}
    <${Loaded} reply=${reply}>${content}<//>
    ${retraining && model && html`<${RetrainDialog} model=${model} onClose=${() => setRetraining(false)} />`}
  <//>`;
}
