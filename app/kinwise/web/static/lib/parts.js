// The pieces that views are made of.

import { html, useEffect, useRef, useState } from "../vendor/preact-htm.js";
import { curlOf } from "./api.js";
import { Message } from "./states.js";

/** `trail` lists the pages above as [label, href]. The children are the page's actions. */
export function Heading({ title, trail = [], note, children }) {
  useEffect(() => void (document.title = `${title} · Kinwise`), [title]);
  return html`
    <div class="heading">
      ${
        trail.length > 0 &&
        html`<nav class="trail" aria-label="Above this page">
          ${trail.map(([label, href]) => html`<a href=${href}>${label}</a>`)}
        </nav>`
      }
      <div class="row spread">
        <div>
          <h1>${title}</h1>
          ${note && html`<p class="muted">${note}</p>`}
        </div>
        <div class="row actions">${children}</div>
      </div>
    </div>
  `;
}

/** With a `request`, it offers that as a curl command. */
export const Card = ({ title, note, request, actions, children, class: more = "" }) => html`
  <section class="card ${more}">
    ${
      title &&
      html`
        <header class="row spread">
          <div>
            <h2>${title}</h2>
            ${note && html`<p class="muted">${note}</p>`}
          </div>
          <div class="row">${actions}${request && html`<${Curl} request=${request} about=${title} />`}</div>
        </header>
      `
    }
    ${children}
  </section>
`;

/** `groups` lists [caption, tabs], and a tab is [label, href, whether it is the current one]. */
export function Tabs({ label, groups }) {
  const link = ([text, href, current]) => html`<a href=${href} aria-current=${current ? "page" : null}>${text}</a>`;
  const group = ([caption, tabs]) =>
    tabs.length > 0 &&
    html`<div role="group" aria-label=${caption}><small aria-hidden="true">${caption}</small><div>${tabs.map(link)}</div></div>`;
  return html`<nav class="tabs" aria-label=${label}>${groups.map(group)}</nav>`;
}

export const Field = ({ label, hint, children, ...rest }) =>
  html`<label class="field" ...${rest}><span>${label}</span>${children}${hint && html`<small>${hint}</small>`}</label>`;

/** `options` are values, or [value, label]. */
export const Select = ({ options, value, onChange, ...rest }) => html`
  <select ...${rest} onChange=${(event) => onChange(event.target.value)}>
    ${options
      .map((option) => (Array.isArray(option) ? option : [option, option]))
      .map(([each, label]) => html`<option value=${each} selected=${each === value}>${label}</option>`)}
  </select>
`;

/** Controls that few need. If any is `used`, it starts open, and says so when closed. */
export function Fold({ title, used, children }) {
  const [startsOpen] = useState(Boolean(used));
  return html`<details class="more" open=${startsOpen}>
    <summary>${title}${Boolean(used) && html` <span class="badge info">in use</span>`}</summary>
    ${children}
  </details>`;
}

/** `tone` is good, bad, warn or info. */
export const Badge = ({ tone = "", children, ...rest }) =>
  html`<span class="badge ${tone}" ...${rest}>${children}</span>`;

/** `remedy(warning)` may give controls of the page's own. */
export const Warnings = ({ warnings, remedy }) =>
  warnings?.length > 0 &&
  html`<ul class="warnings" aria-label="Warnings">
    ${warnings.map((each) => html`<li class="notice warn message"><${Message} message=${each}>${remedy?.(each)}<//></li>`)}
  </ul>`;

/** Shown for as long as it is rendered. Escape closes it. */
export function Dialog({ title, onClose, children }) {
  const dialog = useRef();
  useEffect(() => {
    const opener = document.activeElement;
    dialog.current.showModal();
    // Left to itself, the browser starts at Close.
    dialog.current.querySelector("[autofocus], input, select, textarea")?.focus();
    // A dialog that is removed while open does not give the focus back by itself.
    return () => queueMicrotask(() => opener.focus({ preventScroll: true }));
  }, []);
  return html`
    <dialog ref=${dialog} aria-label=${title} onclose=${onClose}>
      <div class="stack">
        <header class="row spread">
          <h2>${title}</h2>
          <button type="button" class="quiet" onClick=${() => dialog.current.close()}>Close</button>
        </header>
        ${children}
      </div>
    </dialog>
  `;
}

export function Curl({ request, about }) {
  const [state, setState] = useState("closed");
  const copy = () => navigator.clipboard.writeText(curlOf(request)).then(() => setState("copied"));
  return html`
    <button
      type="button"
      class="quiet mono"
      aria-label=${about && `curl command: ${about}`}
      onClick=${() => setState("open")}
    >
      curl
    </button>
    ${
      state !== "closed" &&
      html`
        <${Dialog} title="The same with curl" onClose=${() => setState("closed")}>
          <pre tabindex="0">${curlOf(request)}</pre>
          ${navigator.clipboard && html`<div><button type="button" onClick=${copy}>${state === "copied" ? "Copied" : "Copy"}</button></div>`}
        <//>
      `
    }
  `;
}
