// The dialog in which any change to a dataset is confirmed, and the one that deletes it.

import { createContext, html, render, useRef, useState } from "../../vendor/preact-htm.js";
import { call, useAction } from "../../lib/api.js";
import { counted } from "../../lib/format.js";
import { useMayWrite } from "../../lib/key.js";
import { Curl, Dialog } from "../../lib/parts.js";
import { Failure } from "../../lib/states.js";

/** Gives the corrections to the schema that would let refused rows in. */
export const Remedy = createContext(() => null);

/** A button that opens a form, for a key that may write. The form is `children(close)`, and starts afresh each time. */
export function Opener({ label, children, ...rest }) {
  const [open, setOpen] = useState(false);
  return (
    useMayWrite() &&
    html`
      <button type="button" ...${rest} onClick=${() => setOpen(true)}>${label}</button>
      ${open && children(() => setOpen(false))}
    `
  );
}

const Outdated = ({ onReload }) => html`
  <div class="notice error row spread" role="alert">
    <span>Someone has changed this dataset's schema since the page was loaded, so nothing was saved.</span>
    <button type="button" onClick=${onReload}>Show the current schema</button>
  </div>
`;

/** Says a refusal on whatever page is open, once the one that asked has gone. */
function tellLate(title, error) {
  const host = document.body.appendChild(document.createElement("div"));
  function close() {
    render(null, host);
    host.remove();
  }
  render(html`<${Dialog} title=${`Not done: ${title}`} onClose=${close}><${Failure} error=${error} /><//>`, host);
}

/**
 * Sends `request`, which is null until the form is complete, and then calls `onDone(reply)`, which reloads the page.
 * If it is closed while it saves, a refusal opens it again as it was.
 */
export function Change({ title, verb = "Save", danger, request, remedy, onDone, onClose, children }) {
  const sending = useAction();
  const [form, saving] = [useRef(), useRef(false)];
  const { error } = sending;
  const dialog = () => form.current?.closest("dialog");

  function finish(reply) {
    if (dialog()?.open) dialog().close();
    else onClose();
    onDone(reply);
  }

  function refuse(error) {
    if (!dialog()) tellLate(title, error);
    else if (!dialog().open) dialog().showModal();
    throw error;
  }

  function send(query) {
    if (saving.current) return;
    saving.current = true;
    const sent = call({ ...request, query: { ...request.query, ...query } }).finally(() => (saving.current = false));
    sending.run(() => sent.then(finish, refuse));
  }

  function submit(event) {
    event.preventDefault();
    if (event.target === form.current) send();
  }

  function refusal() {
    if (!error) return null;
    if (error.code === "stale_schema") return html`<${Outdated} onReload=${() => finish()} />`;
    const force = html`<button type="button" class="danger" onClick=${() => send({ force: true })}>${verb} anyway</button>`;
    return html`<${Failure} error=${error}>${error.forcible ? force : remedy?.(error)}<//>`;
  }

  // Consent is to the cause that is shown, and so does not pass to another file or name.
  const forget = () => error?.forcible && sending.run(() => {});

  return html`
    <${Dialog} title=${title} onClose=${() => saving.current || dialog()?.open || onClose()}>
      <form class="stack" ref=${form} onSubmit=${submit} onInput=${forget}>
        ${children} ${refusal()}
        <div class="row">
          <button class=${danger ? "danger" : "primary"} disabled=${!request}>${verb}</button>
          ${request && html`<${Curl} request=${request} about=${verb} />`}
          ${sending.busy && html`<span class="spinner" role="status" aria-label="Working"></span>`}
        </div>
      </form>
    <//>
  `;
}

/** `models` is the page of the dataset's models. They go only if the user has seen and accepted that. */
export function DeleteDataset({ dataset, models, ...rest }) {
  const [cascade, setCascade] = useState(false);
  const request = { method: "DELETE", path: ["datasets", dataset.name], query: { cascade: cascade || null } };
  return html`
    <${Change}
      title=${`Delete ${dataset.name}?`}
      verb="Delete for good"
      danger
      request=${cascade || !models?.total ? request : null}
      ...${rest}
    >
      <p>This deletes its ${counted(Object.keys(dataset.tables).length, "table")}, and cannot be undone.</p>
      ${
        models?.total > 0 &&
        html`
          <label class="notice warn row">
            <input type="checkbox" checked=${cascade} onChange=${(event) => setCascade(event.target.checked)} />
            Also delete its ${counted(models.total, "model")}: ${models.items.map(({ name }) => name).join(", ")}
          </label>
        `
      }
    <//>
  `;
}
