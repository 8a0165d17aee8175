// What a view shows while it waits, when it fails, and when it has nothing.

import { html, useContext } from "../vendor/preact-htm.js";
import { access } from "./api.js";
import { Subject, told } from "./messages.js";

/** The service's own words, in which backticks mark the name of a field. */
export const Sentence = ({ text }) =>
  text.split(/`([\w.]+)`/).map((part, n) => (n % 2 ? html`<code>${part}</code>` : part));

export const Loading = ({ label = "Loading" }) =>
  html`<div class="state" role="status"><span class="spinner"></span>${label}…</div>`;

/** An error or a warning in the page's words, then the steps that help. The children are further controls. */
export function Message({ message, children }) {
  const { text, steps } = told(message, useContext(Subject));
  const mayWrite = access.use() !== "read";
  const control = ({ label, href, run }) =>
    href ? html`<a class="button" href=${href}>${label}</a>` : html`<button type="button" onClick=${run}>${label}</button>`;
  return html`
    <span><${Sentence} text=${text} /></span>
    <div class="steps">${steps.filter(({ writes }) => mayWrite || !writes).map(control)}${children}</div>
  `;
}

/** A refusal would only be repeated, so `retry` is not offered for one. */
export function Failure({ error, retry, children }) {
  if (!error) return null;
  const mayPass = !(error.status < 500) || [409, 429].includes(error.status);
  return html`
    <div class="notice error message" role="alert">
      <${Message} message=${error}>
        ${children}${retry && mayPass && html`<button type="button" onClick=${retry}>Try again</button>`}
      <//>
    </div>
  `;
}

export const Empty = ({ title, text, children }) =>
  html`<div class="state empty">
    <h2>${title}</h2>
    ${text && html`<p>${text}</p>`}${children}
  </div>`;

/** Shows `children(data)` once a reply of `useReply` has come, and dims it while the next is on its way. */
export function Loaded({ reply, label, children }) {
  if (reply.error) return html`<${Failure} error=${reply.error} retry=${reply.reload} />`;
  if (reply.data === undefined) return html`<${Loading} label=${label} />`;
  return html`<div class="loaded stack" aria-busy=${String(reply.loading)}>${children(reply.data)}</div>`;
}
