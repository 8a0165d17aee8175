// A job's progress, followed until it ends.

import { html, useEffect } from "../vendor/preact-htm.js";
import { call, useAction, useReply } from "./api.js";
import { percent } from "./format.js";
import { Curl } from "./parts.js";
import { Failure } from "./states.js";

const POLL_MS = 500;

/** `job` is its id. `onEnd(job)` is called once, when it is ready, has failed or is cancelled. */
export function JobProgress({ job: id, onEnd }) {
  const reply = useReply({ path: ["jobs", id] });
  const cancelling = useAction();
  const job = reply.data?.id === id ? reply.data : undefined;
  const ended = Boolean(job) && !["queued", "running"].includes(job.status);
  useEffect(() => {
    if (ended) return void onEnd?.(job);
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
  const cancel = { method: "POST", path: ["jobs", id, "cancel"] };
  const message = job?.status === "queued" ? "Waiting for other jobs to end" : job?.message || "Starting";
  return html`
    <div class="job stack">
      <div class="row spread">
        <p role="status">${message}</p>
        <span class="muted">${percent(job?.progress ?? 0, 0)}</span>
      </div>
      <progress aria-label="Progress" value=${job?.progress ?? 0}></progress>
      <div class="row">
        <button type="button" disabled=${ended || cancelling.busy} onClick=${() => cancelling.run(() => call(cancel))}>
          Cancel
        </button>
        <${Curl} request=${cancel} about="Cancel" />
      </div>
      <${Failure} error=${cancelling.error} />
    </div>
  `;
}
