// An algorithm's parameters: which it takes, and their controls.

import { html } from "../../vendor/preact-htm.js";
import { Field, Select } from "../../lib/parts.js";

const whole = (hint, max) => ({ hint, min: 1, max, step: 1 });
const real = (hint, min, max) => ({ hint, min, max, step: "any" });
const PARAMETERS = {
  k: whole("The number of neighbours.", 1000),
  z: real("From 0 to 1: how fast each prototype's weights move. At 0, all share the same.", 0, 1),
  iterations: whole("The rounds of learning.", 100_000),
  max_prototypes: whole("The most prototypes.", 4000),
  s0: real("From 0 to 1: the least similarity to a leading row. More gives more of them.", 0, 1),
  lambda: real("The ridge penalty.", 1e-9, 1e9),
  alpha: real("How fast the similarity of two numbers falls.", 1, 100),
  beta: real("Up to 1: less makes small gaps count more.", 0, 1),
  a: real("The steepness of the squash of similarities.", 0, 20),
  p: real("The bend of a neuron's output.", 1e-6, 1000),
  paper: { hint: "The algorithm as its paper has it.", options: [["true", "Yes"], ["false", "No"]] },
  set_distance: {
    hint: "How two sets of rows are compared.",
    options: ["profile", "chamfer", "ribl", "hausdorff", "single", "average"],
  },
  max_set_size: whole("The rows of a set that matching reads.", 4096),
};
const OF_SETS = ["set_distance", "max_set_size"];
// Each algorithm's parameters that shape its measure, then those that serve a target.
const TAKEN = {
  __proto__: null,
  auto: [[], []],
  knn: [["paper"], ["k"]],
  "lfw-rnpc": [["paper"], ["z", "iterations", "max_prototypes"]],
  snn: [["alpha", "beta", "a", "paper"], ["s0", "lambda", "max_prototypes", "p"]],
};

function namesOf({ algorithm, goal }) {
  const [ofMeasure, ofLearning] = TAKEN[algorithm] ?? TAKEN.auto;
  return [...(goal === "segments" ? ["s0"] : ofLearning), ...ofMeasure, ...OF_SETS];
}

/** The values of the controls that are shown. `choices.params` lists [name, text]. */
export function paramsOf(choices) {
  const valueOf = (name, text) => (name === "paper" ? text === "true" : PARAMETERS[name].options ? text : Number(text));
  const given = choices.params.filter(([name]) => namesOf(choices).includes(name));
  return Object.fromEntries(given.map(([name, text]) => [name, valueOf(name, text)]));
}

export function Parameters({ choices, set }) {
  const texts = new Map(choices.params);
  function control(name) {
    const { hint, options, ...bounds } = PARAMETERS[name];
    const value = texts.get(name) ?? "";
    const change = (text) => set({ params: [...new Map([...texts, [name, text]])].filter(([, each]) => each !== "") });
    const input = options
      ? html`<${Select} aria-label=${name} options=${[["", "Default"], ...options]} value=${value} onChange=${change} />`
      : html`<input type="number" aria-label=${name} placeholder="Default" ...${bounds} value=${value} onInput=${(event) => change(event.target.value)} />`;
    return html`<${Field} key=${name} label=${name} hint=${hint} data-control=${name}>${input}<//>`;
  }
  return html`<div class="field-pair" role="group" aria-label="Parameters">${namesOf(choices).map(control)}</div>`;
}
