// From a dataset to a model: the question, its plan, and the training.

import { html, useEffect, useState } from "../vendor/preact-htm.js";
import { call, useAction, useReply } from "../lib/api.js";
import { JobProgress } from "../lib/job.js";
import { Card, Curl, Heading } from "../lib/parts.js";
import { go, to } from "../lib/routes.js";
import { Empty, Failure, Loaded } from "../lib/states.js";
import { freeName, NameField } from "./dataset/names.js";
import { choicesIn, fieldsOf, queryOf } from "./train/choices.js";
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

function Training({ dataset, query }) {
  const [choices, setChoices] = useState(() => choicesIn(query, dataset));
  const [ended, setEnded] = useState(null);
  const models = useReply({ path: ["models"], query: { limit: 1000 } });
  const starting = useAction();
  const fields = (isList(choices) ? listFields : fieldsOf)(dataset, choices);
  const plan = usePlan(fields);
  const name = choices.name ?? suggestedName(choices, models.data?.items ?? []);
  const request = fields && { path: ["models"], json: { name, ...fields } };

  // The URL follows the form without a new entry in the history, and without making the form afresh.
  function set(changes) {
    const next = { ...choices, ...changes };
    history.replaceState(null, "", to.train(dataset.name, queryOf(next)));
    setChoices(next);
  }

  function train(event) {
    event.preventDefault();
    setEnded(null);
    starting.run(async () => {
      const page = location.hash;
      const { job } = await call(request);
      if (location.hash === page) set({ name, job });
    });
  }

  function end(job) {
    set(job.status === "ready" ? { job: "", name: null } : { job: "" });
    if (job.status === "ready") go(to.model(name));
    else setEnded(job);
  }

  const locked = starting.busy || Boolean(choices.job);
  const parts = { dataset, choices, set };
  return html`
    <form class="training" onSubmit=${train}>
      <fieldset class="bare stack" disabled=${locked}>
        <${Card} title="Question"
          ><div class="stack"><${Question} ...${parts} /></div
        ><//>
        ${
          choices.root &&
          html`<${Card} title="Options"
            ><div class="stack"><${Options} ...${parts} plan=${plan.data} /></div
          ><//>`
        }
      </fieldset>
      <div class="stack">
        ${
          fields &&
          html`
            <${Card} class="launch stack">
              <p class="sentence">${sentence(fields)}</p>
              ${
                choices.job
                  ? html`<${JobProgress} job=${choices.job} onEnd=${end} />`
                  : html`
                      <div class="row">
                        <${NameField} label="Model name" value=${name} onChange=${(typed) => set({ name: typed })} />
                        <button class="primary" disabled=${locked}>Train</button>
                        <${Curl} request=${request} about="Train" />
                      </div>
                    `
              }
              ${ended?.status === "cancelled" && html`<p class="notice" role="status">The training was cancelled.</p>`}
              <${Failure} error=${starting.error ?? (ended?.status === "failed" && ended.error)} />
            <//>
          `
        }
        <${Card} title="Plan" note="What the model would learn from. It follows your choices." request=${plan.request}>
          ${
            fields
              ? html`<${Loaded} reply=${plan} label="Reading the tables"
                  >${(data) => html`<${Plan} plan=${data} positive=${fields.positive} />`}<//
                >`
              : html`<${Empty}
                  title="Ask a question"
                  text="Choose a table, and what to find out about its rows. The examples will show here."
                />`
          }
        <//>
      </div>
    </form>
  `;
}

export function TrainPage({ dataset: name, query }) {
  const reply = useReply({ path: ["datasets", name] });
  const trail = [
    ["Datasets", to.datasets()],
    [name, to.dataset(name)],
  ];
  return html`
    <${Heading} title="Train a model" trail=${trail} />
    <${Loaded} reply=${reply}>${(dataset) => html`<${Training} key=${query} dataset=${dataset} query=${query} />`}<//>
  `;
}
