// A model's report: one file, to send to someone with no access.

import { html, useState } from "../../vendor/preact-htm.js";
import { download, useAction } from "../../lib/api.js";
import { Curl, Dialog, Field, Select } from "../../lib/parts.js";
import { Failure } from "../../lib/states.js";

const CONTENTS = [
  ["rows", "With real rows, as explained cases"],
  ["figures", "Figures only, with no rows"],
];

function ReportDialog({ model, onClose }) {
  const [contents, setContents] = useState("rows");
  const [columns, setColumns] = useState("");
  const saving = useAction();
  const by = columns.split(",").flatMap((name) => name.trim() || []);
  const request = {
    path: ["models", model.name, "report"],
    query: { rows: contents === "rows" ? null : false, by, version: model.live ? null : model.version },
    output: `${model.name}-report.html`,
  };
  function save(event) {
    event.preventDefault();
    saving.run(() => download(request, request.output).then(onClose));
  }
  return html`
    <${Dialog} title=${`Report on ${model.name}`} onClose=${onClose}>
      <form class="stack" onSubmit=${save}>
        <p>One file that opens in any browser, for someone with no access to Kinwise.</p>
        <${Field} label="Contents"><${Select} options=${CONTENTS} value=${contents} onChange=${setContents} /><//>
        <p aria-live="polite">
          ${
            contents === "rows"
              ? html`<strong>The file holds real rows.</strong> Send it only to people who may see the data.`
              : "The file names no row, and leaves out groups so small that they could single one out."
          }
        </p>
        ${
          model.metrics &&
          model.dataset &&
          !model.item_table &&
          html`<${Field} label="Compare groups by" hint="Columns, with commas between. Empty lets Kinwise choose.">
            <input value=${columns} onInput=${(event) => setColumns(event.target.value)} />
          <//>`
        }
        <${Failure} error=${saving.error} />
        <div class="row">
          <button class="primary" disabled=${saving.busy}>${saving.busy ? "Writing…" : "Download the report"}</button>
          <${Curl} request=${request} about="Report" />
        </div>
      </form>
    <//>
  `;
}

/** Only a ready model has a report. The read key may ask for it. */
export function ReportButton({ model }) {
  const [open, setOpen] = useState(false);
  if (model.status !== "ready") return null;
  return html`
    <button type="button" onClick=${() => setOpen(true)}>Report</button>
    ${open && html`<${ReportDialog} model=${model} onClose=${() => setOpen(false)} />`}
  `;
}
