// The jobs that this tab follows: those under way, and those that have ended since and are yet to be seen.

import { access, call, hooks, outdate } from "./api.js";
import { store } from "./store.js";

const SAVED = "kinwise-jobs";
const LATEST = 50;
const BUSY_MS = 700;
const IDLE_MS = 10_000;

export const isUnderWay = ({ status }) => status === "queued" || status === "running";

/** The followed jobs, the oldest first, and whether the service has stopped answering about them. */
export const followed = store({ jobs: [], lost: false });

const ids = new Set(JSON.parse(sessionStorage.getItem(SAVED)) ?? []);
const seen = new Set();
/** The status of each job when last read, or null before the first reading. */
let statuses = null;
let timer;
let round = 0;

/** The `model` or the `evaluation` that a job makes or works on. */
export function subjectOf({ resource }) {
  const [, , kind, name] = resource.split("/");
  return { model: kind === "models" ? name : undefined, evaluation: kind === "evaluations" ? name : undefined };
}

function refreshPages(job) {
  const { model } = subjectOf(job);
  const isNewVersion = job.status === "ready" && ["training", "import"].includes(job.kind);
  outdate(([kind, name, part]) => {
    if (!model) return kind === `${job.kind}s`;
    if (kind !== "models" || (name && name !== model)) return false;
    return isNewVersion || (job.kind === "run" ? ["runs", "track-record"].includes(part) : !part);
  });
}

function publish(jobs, lost = false) {
  sessionStorage.setItem(SAVED, JSON.stringify([...ids]));
  const kept = jobs.filter(({ id }) => ids.has(id));
  followed.set({ jobs: kept.toSorted((a, b) => a.created_at.localeCompare(b.created_at)), lost });
}

/** The latest jobs, and any followed one that is older. */
async function read() {
  const { items } = await call({ path: ["jobs"], query: { limit: LATEST } });
  const older = [...ids].filter((id) => !items.some((job) => job.id === id));
  const one = (id) =>
    call({ path: ["jobs", id] }).catch((error) => {
      if (error.status !== 404) throw error;
      ids.delete(id);
      return [];
    });
  return [...items, ...(await Promise.all(older.map(one))).flat()];
}

function take(jobs) {
  for (const job of jobs) {
    const hasMoved = statuses !== null && statuses.get(job.id) !== job.status;
    const isNews = isUnderWay(job) || (hasMoved && !statuses.has(job.id) && job.kind !== "import");
    if (isNews && !seen.has(job.id)) ids.add(job.id);
    if (hasMoved) refreshPages(job);
  }
  statuses = new Map([...(statuses ?? []), ...jobs.map(({ id, status }) => [id, status])]);
  publish(jobs);
}

/** Read the jobs now, and go on doing so: often while one is under way, and not at all in a hidden tab. */
export async function follow() {
  clearTimeout(timer);
  const mine = ++round;
  if (document.hidden || access.get() === "refused") return;
  const jobs = await read().catch(() => null);
  if (mine !== round) return;
  if (jobs) take(jobs);
  else publish(followed.get().jobs, true);
  timer = setTimeout(follow, followed.get().jobs.some(isUnderWay) ? BUSY_MS : IDLE_MS);
}

/** Its outcome has been seen. */
export function dismiss(id) {
  seen.add(id);
  ids.delete(id);
  publish(followed.get().jobs, followed.get().lost);
}

hooks.started = (id) => {
  ids.add(id);
  follow();
};
document.addEventListener("visibilitychange", follow);
