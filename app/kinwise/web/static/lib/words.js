// A model's question, classes and figures as people read them. The words are the service's, in `model.wording`.

import { number } from "./format.js";

export const capitalised = (text) => text.replace(/^\p{Ll}(?!\p{Lu})/u, (first) => first.toUpperCase());

/** What a model answers, in a few words. */
export const questionText = ({ wording }) => wording?.question ?? "";

/** What a prediction about the future is of. A yes or no says that itself, and lacks only its period. */
export function predictedText({ request: { target }, wording }) {
  return capitalised((target.above ?? target.below) == null ? wording.target : `in the next ${wording.period}`);
}

/** A class's short `name`, its full `text`, and what its probability is called: its `chance`. */
export function classWords({ wording }, label) {
  const known = wording?.classes ?? {};
  if (Object.hasOwn(known, label)) return known[label];
  return { name: String(label), text: String(label), chance: `probability of ${label}` };
}

/** A rule's sentence, with the yes and no that it predicts under their names. */
export const ruleText = (model, rule) =>
  rule.replace(/(?<= are )"(?:true|false)"|"(?:true|false)"(?= \(\d)/g, (label) => `"${classWords(model, label.slice(1, -1)).name}"`);

/** The options of a list of classes. */
export const classOptions = (model) => model.classes.map((label) => [label, classWords(model, label).name]);

/** Writes a value of a model's target, with the digits that its spread calls for. */
export const amount = ({ wording }, value) => number(value, { decimals: wording?.decimals });
export const range = (model, ends) => ends.map((end) => amount(model, end)).join(" to ");
