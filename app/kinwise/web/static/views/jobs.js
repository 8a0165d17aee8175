// The strip above every page: each job's progress, and then its outcome until that has been seen.

import { html, useEffect } from "../vendor/preact-htm.js";
import { access, useAction, useReply } from "../lib/api.js";
import { dismiss, follow, followed, isUnderWay, subjectOf } from "../lib/following.js";
import { percent } from "../lib/format.js";
import { cancel, shownInPage, stepText } from "../lib/job.js";
import { MayWrite } from "../lib/key.js";
import { Subject } from "../lib/messages.js";
import { Badge } from "../lib/parts.js";
import { to } from "../lib/routes.js";
import { Failure } from "../lib/states.js";

function titleOf(job) {
  const { model } = subjectOf(job);
  const titles = { training: `Training ${model}`, run: `Run of ${model}`, evaluation: "Evaluation", comparison: "Comparison" };
  return titles[job.kind] ?? `Job: ${job.kind}`;
}

/** How a job has ended, as [tone, badge, text, the label and URL of the page with more]. */
function outcomeOf(job) {
  const { model, evaluation } = subjectOf(job);
  if (job.status === "cancelled") return ["", "cancelled", "Nothing was changed."];
  if (job.status === "failed") return ["bad", "failed", "Nothing was changed."];
  if (evaluation) return ["good", "done", "", "See the result", to.evaluation(evaluation)];
  if (!model) return ["good", "done", ""];
  if (job.kind === "run") return ["good", "done", "Its scores are kept.", "See the runs", to.model(model, "track-record")];
  if (!job.result) return ["good", "ready", "", "Open the model", to.model(model)];
  const { outcome, version, live } = job.result;
  const said = {
    promoted: ["good", "promoted", `Version ${version} is live.`],
    held_back: ["warn", "held back", `Version ${version} is kept, and version ${live} stays live.`],
    unchanged: ["", "nothing new", `No version was made, and version ${live} stays live.`],
  };
  return [...said[outcome], "See why", to.model(model, "versions", { decided: job.id })];
}

function Progress({ job, lost }) {
  const cancelling = useAction();
  const title = titleOf(job);
  return html`
    <span class="doing muted" aria-live="off">${lost ? "The service does not answer. Still trying…" : stepText(job)}</span>
    <progress aria-label=${`Progress: ${title}`} value=${job.progress}></progress>
    <span class="muted" aria-live="off">${percent(job.progress, 0)}</span>
    <${MayWrite}>
      <button type="button" disabled=${cancelling.busy} onClick=${() => cancelling.run(() => cancel(job.id))}>Cancel</button>
    <//>
    <${Failure} error=${cancelling.error} />
  `;
}

/** The model's request tells what could be changed. */
function Cause({ job }) {
  const { model } = subjectOf(job);
  const reply = useReply(model ? { path: ["models", model] } : null);
  return html`<${Subject.Provider} value=${{ model: reply.data }}><${Failure} error=${job.error} /><//>`;
}

function Outcome({ job }) {
  const [tone, badge, text, label, href] = outcomeOf(job);
  function close() {
    dismiss(job.id);
    document.querySelector("main").focus({ preventScroll: true });
  }
  return html`
    <span class="doing"><${Badge} tone=${tone}>${badge}<//> ${text}</span>
    ${href && html`<a class="button" href=${href} onClick=${close}>${label}</a>`}
    <button type="button" class="quiet" onClick=${close}>Dismiss</button>
    ${job.status === "failed" && html`<${Cause} job=${job} />`}
  `;
}

/** `page` is the current one: a new page reads the jobs afresh. */
export function Jobs({ page }) {
  const isAdmitted = ["read", "write"].includes(access.use());
  useEffect(() => void (isAdmitted && follow()), [isAdmitted, page]);
  const { jobs, lost } = followed.use();
  const inPage = shownInPage.use();
  const shown = isAdmitted ? jobs.filter(({ id }) => id !== inPage) : [];
  const row = (job) => html`
    <li key=${job.id}>
      <b class="clip">${titleOf(job)}</b>
      <${isUnderWay(job) ? Progress : Outcome} job=${job} lost=${lost} />
    </li>
  `;
  return html`<div class="jobs" aria-live="polite">${shown.length > 0 && html`<ul aria-label="Jobs">${shown.map(row)}</ul>`}</div>`;
}
