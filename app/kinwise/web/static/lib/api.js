// The public REST API. One description of a request serves both to send it and to show it as a curl command:
//
//   { method, path: ["models", name, "predict"], query: { wait: 5 }, json: {...}, form: [["files", file], ...] }

import { useEffect, useState } from "../vendor/preact-htm.js";
import { parseInOrder } from "./order.js";
import { queryText } from "./routes.js";
import { store } from "./store.js";

const KEY = "kinwise-api-key";

/** A refusal, with the problem's `code`, `status`, `detail` and other fields. */
class Problem extends Error {
  constructor(problem) {
    super(problem.detail);
    Object.assign(this, problem);
  }
}

/** What the key allows: "write", "read", "refused", or "unknown" until the service has answered. */
export const access = store("unknown");

/** The key lasts as long as the browser's tab. */
export const apiKey = {
  get: () => sessionStorage.getItem(KEY),
  set(key) {
    sessionStorage.setItem(KEY, key);
    access.set("unknown");
  },
};

/** Set `started(id)` to hear of each job that a request starts. */
export const hooks = { started: () => {} };

const watchers = new Set();

/** Send again each request on the page whose path passes this test, since its answer has changed. */
export function outdate(test) {
  for (const watcher of watchers) watcher(test);
}

const methodOf = (request) => request.method ?? (request.json || request.form ? "POST" : "GET");
const urlOf = ({ path, query }) =>
  new URL(`v1/${path.map(encodeURIComponent).join("/")}${queryText(query)}`, document.baseURI).href;

function bodyOf({ json, form }) {
  if (!form) return json && JSON.stringify(json);
  const body = new FormData();
  for (const [name, value] of form) body.append(name, value);
  return body;
}

async function send(request, signal) {
  // A header holds bytes, so a key's other characters go as UTF-8.
  const key = apiKey.get() && String.fromCharCode(...new TextEncoder().encode(apiKey.get()));
  const headers = key ? { Authorization: `Bearer ${key}` } : {};
  const options = { method: methodOf(request), headers, body: bodyOf(request), signal };
  const reply = await fetch(urlOf(request), options).catch(() => {
    throw new Problem({ code: "no_answer", detail: "The service does not answer. Check that it is running." });
  });
  if (reply.status === 401) access.set("refused");
  else if (reply.ok) access.set(reply.headers.get("Kinwise-Access") ?? "write");
  if (reply.ok) return reply;
  const unread = { code: "unexpected_answer", status: reply.status, detail: `The service answered ${reply.status}.` };
  throw new Problem(await reply.json().catch(() => unread));
}

/** The reply's JSON, with columns and tables in their order, or null if it has none. Throws a Problem. */
export async function call(request, signal) {
  const reply = await send(request, signal);
  const data = reply.status === 204 ? null : parseInOrder(await reply.text());
  if (reply.status === 202 && data.job) hooks.started(data.job);
  return data;
}

/** Save the reply as a file. A plain link could not carry the key. */
export async function download(request, filename) {
  const url = URL.createObjectURL(await (await send(request)).blob());
  Object.assign(document.createElement("a"), { href: url, download: filename }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

const quoted = (text) => (/^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);

/** The command names the key's variable, never the key. With `output`, it saves the reply to that file. */
export function curlOf(request) {
  const method = methodOf(request);
  const implied = request.json || request.form ? "POST" : "GET";
  const parts = [`curl ${method === implied ? "" : `-X ${method} `}${quoted(urlOf(request))}`];
  if (apiKey.get()) parts.push('-H "Authorization: Bearer $KINWISE_API_KEY"');
  for (const [name, value] of request.form ?? []) {
    const filename = value instanceof File && (/[",;\\]/.test(value.name) ? JSON.stringify(value.name) : value.name);
    parts.push(filename ? `-F ${quoted(`${name}=@${filename}`)}` : `--form-string ${quoted(`${name}=${value}`)}`);
  }
  if (request.json) parts.push(`-d ${quoted(JSON.stringify(request.json))}`);
  if (request.output) parts.push(`-o ${quoted(request.output)}`);
  return parts.join(" \\\n  ");
}

/** Send a request whenever it changes; null sends none. The last `data` stays while the next is `loading`. */
export function useReply(request) {
  const [attempt, setAttempt] = useState(0);
  const [state, setState] = useState({});
  const asked = request && `${attempt} ${JSON.stringify(request)}`;
  useEffect(() => {
    if (!request) return;
    const stop = new AbortController();
    const settle = (outcome) => stop.signal.aborted || setState({ ...outcome, asked });
    call(request, stop.signal).then(
      (data) => settle({ data }),
      (error) => settle({ error }),
    );
    return () => stop.abort();
  }, [asked]);
  const loading = Boolean(request) && state.asked !== asked;
  const reload = () => setAttempt((count) => count + 1);
  useEffect(() => {
    const watcher = (test) => request && test(request.path) && reload();
    watchers.add(watcher);
    return () => watchers.delete(watcher);
  }, [asked]);
  return {
    request,
    data: request ? state.data : undefined,
    error: loading || !request ? undefined : state.error,
    loading,
    reload,
  };
}

/** For a button: `run(work)` awaits `work()`, and shows that it is `busy`, or its `error` until told to `forget` that. */
export function useAction() {
  const [state, setState] = useState({ busy: false });
  async function run(work) {
    setState({ busy: true });
    try {
      await work();
      setState({ busy: false });
    } catch (error) {
      setState({ busy: false, error });
    }
  }
  return { ...state, run, forget: () => state.error && setState({ busy: false }) };
}
