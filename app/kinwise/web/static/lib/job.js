// A job's progress, followed until it ends.

import { html, useEffect, useLayoutEffect } from "../vendor/preact-htm.js";
import { call, useAction, useReply } from "./api.js";
import { dismiss, follow, isUnderWay } from "./following.js";
import { percent } from "./format.js";
import { MayWrite } from "./key.js";
import { Curl } from "./parts.js";
import { Failure } from "./states.js";
import { store } from "./store.js";

const POLL_MS = 500;

/** The id of the job that the page itself shows, which the strip above it then leaves out. */
export const shownInPage = store(null);

/** For a view that shows how this job has ended. */
export const useSeen = (id) => useLayoutEffect(() => dismiss(id), [id]);

const cancelRequest = (id) => ({ method: "POST", path: ["jobs", id, "cancel"] });
export const cancel = (id) => call(cancelRequest(id)).then(follow);

export const stepText = (job) => (job?.status === "queued" ? "Waiting for other jobs to end" : job?.message || "Starting");

/** `job` is its id. `onEnd(job)` is called once, when it is ready, has failed or is cancelled, and shows that. */
export function JobProgress({ job: id, onEnd }) {
  const reply = useReply({ path: ["jobs", id] });
  const cancelling = useAction();
  const job = reply.data?.id === id ? reply.data : undefined;
  const ended = Boolean(job) && !isUnderWay(job);
  useLayoutEffect(() => {
    shownInPage.set(id);
    return () => shownInPage.get() === id && shownInPage.set(null);
  }, [id]);
  useEffect(() => {
    if (ended) {
      dismiss(id);
      return void onEnd?.(job);
    }
    const timer = job && setTimeout(reply.reload, POLL_MS);
    return () => clearTimeout(timer);
  }, [job]);
  // A job that the service no longer knows will never end.
  useEffect(() => {
    if (reply.error?.status === 404) onEnd?.({ id, status: "failed", error: reply.error });
  }, [reply.error]);

  if (reply.error) return html`<${Failure} error=${reply.error} retry=${reply.reload} />`;
  if (job?.status === "cancelled") return html`<p class="notice" role="status">It was cancelled.</p>`;
  if (job?.error) return html`<${Failure} error=${job.error} />`;
  return html`
    <div class="job stack">
      <div class="row spread">
        <p role="status">${stepText(job)}</p>
        <span class="muted">${percent(job?.progress ?? 0, 0)}</span>
      </div>
      <progress aria-label="Progress" value=${job?.progress ?? 0}></progress>
      <${MayWrite}>
        <div class="row">
          <button type="button" disabled=${ended || cancelling.busy} onClick=${() => cancelling.run(() => cancel(id))}>
            Cancel
          </button>
          <${Curl} request=${cancelRequest(id)} about="Cancel" />
        </div>
      <//>
      <${Failure} error=${cancelling.error} />
    </div>
  `;
}
