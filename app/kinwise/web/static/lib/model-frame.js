// The heading and tabs that all of a model's pages share.

import { html } from "../vendor/preact-htm.js";
import { useReply } from "./api.js";
import { counted } from "./format.js";
import { Heading, Tabs } from "./parts.js";
import { to } from "./routes.js";
import { Loaded } from "./states.js";

/** What a model answers, in a few words. */
export function questionText({ request: { root, target }, task }) {
  if (typeof target === "string") return `${target} of each ${root}`;
  if (!target) return task === "clustering" ? `segments of ${root}` : `similar rows of ${root}`;
  const measured = target.column ? `${target.aggregate ?? "count"} of ${target.path.at(-1)}.${target.column}` : `number of ${target.path.at(-1)} rows`;
  const bound = ["above", "below"].map((word) => (target[word] == null ? "" : ` ${word} ${target[word]}`)).join("");
  return `${measured}${bound} within ${target.within}, for each ${root}`;
}

/** Shows `children(model, reply)` under the tabs. `actions(model, reply)` stand beside the title. */
export function ModelFrame({ name, tab, actions, children }) {
  const reply = useReply({ path: ["models", name] });
  const model = reply.data;
  const note = model && `${questionText(model)} · ${model.algorithm} · ${counted(model.examples, "example")}`;
  const trail = [["Models", to.models()], ...(model?.dataset ? [[model.dataset, to.dataset(model.dataset)]] : [])];
  const tabs = [
    ["Overview", to.model(name), !tab],
    ["Prototypes", to.model(name, "prototypes"), tab === "prototypes"],
    ["Map", to.model(name, "map"), tab === "map"],
    ["Predictions", to.predictions(name), tab === "predictions"],
    ["Drift", to.model(name, "drift"), tab === "drift"],
  ];
  return html`
    <${Heading} title=${name} trail=${trail} note=${note}>${model && actions?.(model, reply)}<//>
    ${model?.status === "ready" && html`<${Tabs} label="This model" tabs=${tabs} />`}
    <${Loaded} reply=${reply}>${(data) => children(data, reply)}<//>
  `;
}
