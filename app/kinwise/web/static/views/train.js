// From a dataset to a model: the question, its plan, and the training.

import { html, useEffect, useRef, useState } from "../vendor/preact-htm.js";
import { call, useAction, useReply } from "../lib/api.js";
import { JobProgress } from "../lib/job.js";
import { MayWrite, useMayWrite } from "../lib/key.js";
import { isReplaceable, Subject } from "../lib/messages.js";
import { Card, Curl, Heading } from "../lib/parts.js";
import { go, to } from "../lib/routes.js";
import { Empty, Failure, Loaded } from "../lib/states.js";
import { freeName, NameField } from "./dataset/names.js";
import { choicesIn, fieldsOf, isYesOrNo, queryOf } from "./train/choices.js";
import { choicesLike, Kept, unmatched } from "./train/earlier.js";
import { isList, listFields } from "./train/lists.js";
import { Options } from "./train/options.js";
import { Plan } from "./train/plan.js";
import { Question, sentence } from "./train/question.js";

const SETTLE_MS = 300;

/** A plan reads the data, so it is asked for only once the choices have come to rest. */
function usePlan(fields) {
  const [settled, setSettled] = useState(fields);
  const text = JSON.stringify(fields);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(fields), SETTLE_MS);
    return () => clearTimeout(timer);
  }, [text]);
  const reply = useReply(fields && settled && { path: ["model-plans"], json: settled });
  return text === JSON.stringify(settled) ? reply : { ...reply, loading: true, error: undefined };
}

function suggestedName({ root, goal, target, path }, models) {
  const about = { column: target, future: `next ${path.at(-1) ?? ""}` }[goal] ?? goal;
  const taken = models.filter(({ status }) => !["failed", "cancelled"].includes(status)).map(({ name }) => name);
  return freeName(`${root} ${about}`, taken, "model");
}

const formFields = (dataset, choices) => (isList(choices) ? listFields : fieldsOf)(dataset, choices);

/** Those of the URL, or if that only names an `earlier` model, those of its request. */
function firstChoices(dataset, query, earlier) {
  const choices = choicesIn(query, dataset);
  if (!earlier || query.has("root") || !(earlier.root in dataset.tables)) return choices;
  const like = { ...choices, ...choicesLike(dataset, earlier) };
  return { ...like, kept: unmatched(earlier, formFields(dataset, like)) };
}

function unfold(element) {
  for (let fold = element.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
}

/** Ways to the form's controls, by the names of the request's fields. The one to `show` is moved to once it is there. */
function useControls(form, show) {
  const find = (name) => form.current?.querySelector(`[data-control="${CSS.escape(name)}"]`);
  function reveal(name) {
    const inputs = [...find(name).querySelectorAll("input, select")];
    const input = ["ignore", "weights"].includes(name) ? inputs.at(-1) : inputs[0];
    unfold(input);
    input.focus();
    input.scrollIntoView({ block: "center" });
  }
  const wanted = useRef(show);
  useEffect(() => {
    if (!wanted.current || !find(wanted.current)) return;
    reveal(wanted.current);
    wanted.current = null;
  });
  return { has: (name) => Boolean(find(name)), reveal };
}

/** `earlier` is the request of the model that the form starts from, if any. */
function Training({ dataset, query, earlier }) {
  const [choices, setChoices] = useState(() => firstChoices(dataset, query, earlier));
  const [ended, setEnded] = useState(null);
  const models = useReply({ path: ["models"], query: { limit: 1000 } });
  const starting = useAction();
  const mayWrite = useMayWrite();
  const form = useRef();
  const controls = useControls(form, query.get("show"));
  const shown = formFields(dataset, choices);
  const keptNames = earlier ? unmatched(earlier, shown).filter((name) => choices.kept.includes(name)) : [];
  const kept = Object.fromEntries(keptNames.map((name) => [name, earlier[name]]));
  const fields = shown && { ...shown, ...kept };
  const plan = usePlan(fields);
  const name = choices.name ?? suggestedName(choices, models.data?.items ?? []);
  const request = fields && { path: ["models"], json: { name, ...fields } };

  // The URL follows the form without a new entry in the history, and without making the form afresh.
  function set(changes) {
    const next = { ...choices, ...changes };
    history.replaceState(null, "", to.train(dataset.name, queryOf(next)));
    setChoices(next);
  }

  function edit(changes) {
    starting.forget();
    setEnded(null);
    set(changes);
  }

  function train(query) {
    if (!mayWrite || !form.current.reportValidity()) return;
    setEnded(null);
    starting.run(async () => {
      const page = location.hash;
      const { job } = await call({ ...request, query });
      if (location.hash === page) set({ name, job });
    });
  }

  function submit(event) {
    event.preventDefault();
    if (fields) train();
  }

  function evaluate() {
    if (!form.current.reportValidity()) return;
    starting.run(async () => go(to.evaluation((await call({ path: ["evaluations"], json: fields })).id)));
  }

  function end(job) {
    set(job.status === "ready" ? { job: "", name: null } : { job: "" });
    if (job.status === "ready") go(to.model(name));
    else setEnded(job);
  }

  const locked = starting.busy || Boolean(choices.job);
  const parts = { dataset, choices, set: edit };
  const launch = () => html`
    <${MayWrite} otherwise=${html`<p class="muted">The read key can see the plan, but not train.</p>`}>
      <div class="row">
        <${NameField} label="Model name" value=${name} onChange=${(typed) => edit({ name: typed })} />
        <button class="primary" disabled=${locked}>Train</button>
        <${Curl} request=${request} about="Train" />
      </div>
      ${
        fields.target &&
        !isList(choices) &&
        html`<div class="row">
          <button type="button" disabled=${locked} onClick=${evaluate}>Only evaluate</button>
          <small>Scores these choices by cross-validation, and keeps no model.</small>
        </div>`
      }
    <//>
  `;
  const planned = (data) => html`<${Plan} plan=${data} positive=${fields.positive} isYesOrNo=${isYesOrNo(choices)} />`;
  // A browser cannot point to a wrong value in a closed fold.
  return html`<${Subject.Provider} value=${{ dataset: dataset.name, ...controls }}>
    <form class="training" ref=${form} onSubmit=${submit} oninvalidCapture=${(event) => unfold(event.target)}>
      <fieldset class="bare stack" disabled=${locked}>
        <${Card} title="Question"><div class="stack"><${Question} ...${parts} /></div><//>
        ${
          choices.root &&
          html`<${Card} title="Options">
            <div class="stack">
              <${Options} ...${parts} plan=${plan.data} />
              <${Kept} model=${choices.like} kept=${kept} set=${edit} />
            </div>
          <//>`
        }
      </fieldset>
      <div class="stack">
        ${
          fields &&
          html`
            <${Card} class="launch stack">
              <p class="sentence">${sentence(fields)}</p>
              ${choices.job ? html`<${JobProgress} job=${choices.job} onEnd=${end} />` : launch()}
              ${ended?.status === "cancelled" && html`<p class="notice" role="status">The training was cancelled.</p>`}
              <${Failure} error=${starting.error ?? (ended?.status === "failed" && ended.error)}>
                ${isReplaceable(starting.error) && html`<button type="button" onClick=${() => train({ replace: true })}>Replace it</button>`}
              <//>
            <//>
          `
        }
        <${Card} title="Plan" note="What the model would learn from. It follows your choices." request=${plan.request}>
          ${
            fields
              ? html`<${Loaded} reply=${plan} label="Reading the tables">${planned}<//>`
              : html`<${Empty}
                  title="Ask a question"
                  text="Choose a table, and what to find out about its rows. The examples will show here."
                />`
          }
        <//>
      </div>
    </form>
  <//>`;
}

export function TrainPage({ dataset: name, query }) {
  const reply = useReply({ path: ["datasets", name] });
  const like = useReply(query.get("like") ? { path: ["models", query.get("like")] } : null);
  const form = (dataset, earlier) => html`<${Training} key=${query} dataset=${dataset} query=${query} earlier=${earlier} />`;
  const content = (dataset) =>
    like.request ? html`<${Loaded} reply=${like}>${(model) => form(dataset, model.request)}<//>` : form(dataset);
  const trail = [
    ["Datasets", to.datasets()],
    [name, to.dataset(name)],
  ];
  return html`
    <${Heading} title="Train a model" trail=${trail} />
    <${Loaded} reply=${reply}>${content}<//>
  `;
}
