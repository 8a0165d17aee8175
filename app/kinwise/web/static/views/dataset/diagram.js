// A dataset's tables, with an arrow for each foreign key.

import { Graph, layout } from "../../vendor/dagre.js";
import { html, useMemo } from "../../vendor/preact-htm.js";
import { counted } from "../../lib/format.js";

const BOX = { width: 160, head: 50, line: 19 };
const LOOP_HEIGHT = 30;
const LABEL = { letters: 20, letterWidth: 6.7, height: 18 };
const LEAST_SCALE = 0.75;

const labelOf = ({ columns }) => columns.join(", ");
const shortened = (text) => (text.length > LABEL.letters ? `${text.slice(0, LABEL.letters - 1)}…` : text);
const widthOf = (text) => shortened(text).length * LABEL.letterWidth;

/** Parents stand to the left of their children. A table that refers to itself gets room for a loop above it. */
function arranged({ tables, foreign_keys }) {
  const names = Object.keys(tables);
  const id = (name) => `table ${names.indexOf(name)}`;
  const graph = new Graph({ multigraph: true });
  graph.setGraph({ rankdir: "LR", nodesep: 20, edgesep: 12, ranksep: 56, marginx: 6, marginy: 10 });
  for (const [name, table] of Object.entries(tables)) {
    const loops = foreign_keys.filter((key) => key.table === name && key.references === name);
    const inner = BOX.head + BOX.line * (table.time_column ? 2 : 1) + 6;
    graph.setNode(id(name), {
      name,
      table,
      loops,
      inner,
      width: BOX.width,
      height: inner + (loops.length ? 2 * LOOP_HEIGHT : 0),
    });
  }
  foreign_keys.forEach((key, index) => {
    if (key.table === key.references) return;
    const width = widthOf(labelOf(key));
    graph.setEdge(
      id(key.references),
      id(key.table),
      { key, width, height: LABEL.height, labelpos: "c" },
      `key ${index}`,
    );
  });
  layout(graph);
  const edges = graph
    .edges()
    .map((edge) => ({ ...graph.edge(edge), parent: graph.node(edge.v), child: graph.node(edge.w) }));
  return { ...graph.graph(), nodes: graph.nodes().map((node) => graph.node(node)), edges };
}

/** Where an edge meets a box: on the side that faces `point`, and a little towards it. */
function port(node, point) {
  const reach = node.inner / 2 - 12;
  const y = node.y + Math.max(-reach, Math.min(reach, (point.y - node.y) / 3));
  return { x: node.x + (Math.sign(point.x - node.x) * BOX.width) / 2, y };
}

/** Level under its label and past other tables, and curved between. */
function pathOf({ points, parent, child, x, width }) {
  const way = Math.sign(child.x - parent.x);
  const between = points.slice(1, -1).flatMap((point, index) => {
    const half = index % 2 ? BOX.width / 2 : point.x === x ? width / 2.5 : 0;
    return [-half, half].map((shift) => ({ x: point.x + way * shift, y: point.y }));
  });
  const stops = [port(parent, between[0]), ...between, port(child, between.at(-1))];
  const curves = stops.slice(1).map((end, index) => {
    const middle = (stops[index].x + end.x) / 2;
    return `C${middle},${stops[index].y} ${middle},${end.y} ${end.x},${end.y}`;
  });
  return `M${stops[0].x},${stops[0].y} ${curves.join(" ")}`;
}

const Label = ({ x, y, text, width = widthOf(text) + 4 }) => html`
  <rect x=${x - width / 2} y=${y - 7} width=${width} height="14" />
  <text x=${x} y=${y}>${shortened(text)}<title>${text}</title></text>
`;

function Box({ node: { name, table, loops, inner, x, y }, href, chosen }) {
  const top = y - inner / 2;
  const key = table.primary_key?.join(", ");
  return html`
    ${
      loops.length > 0 &&
      html`
        <g class="edge ${chosen ? "near" : ""}">
          <path d="M${x - 72},${top} v-12 q0,-8 8,-8 h128 q8,0 8,8 v12" />
          <${Label} x=${x} y=${top - 20} text=${loops.map(labelOf).join("; ")} />
        </g>
      `
    }
    <foreignObject x=${x - BOX.width / 2} y=${top} width=${BOX.width} height=${inner}>
      <a class="table-box" href=${href} aria-current=${chosen ? "true" : null}>
        <b title=${name}>${name}</b>
        <small>${counted(table.rows, "row")} · ${counted(Object.keys(table.columns).length, "col")}</small>
        <span title=${key}><i>key</i> ${key || "row number"}</span>
        ${table.time_column && html`<span title=${table.time_column}><i>time</i> ${table.time_column}</span>`}
      </a>
    </foreignObject>
  `;
}

/** With `hrefOf(table)`, each table is a link. */
export function Diagram({ dataset, chosen, hrefOf }) {
  const { width, height, nodes, edges } = useMemo(() => arranged(dataset), [dataset]);
  const near = ({ key }) => (key.table === chosen || key.references === chosen ? "near" : "");
  const style = { maxWidth: `${width}px`, minWidth: `${width * LEAST_SCALE}px` };
  return html`
    <div class="diagram scroll">
      <svg role="group" aria-label="Diagram of the tables" viewBox="0 0 ${width} ${height}" style=${style}>
        <marker
          id="to-parent"
          viewBox="0 0 10 10"
          refX="10"
          refY="5"
          markerWidth="9"
          markerHeight="9"
          markerUnits="userSpaceOnUse"
          orient="auto-start-reverse"
        >
          <path d="M0,0 L10,5 L0,10 z" />
        </marker>
        ${edges.map((edge) => html`<g class="edge ${near(edge)}"><path d=${pathOf(edge)} /></g>`)}
        ${edges.map(
          (edge) =>
            html` <g class="edge ${near(edge)}"><${Label} x=${edge.x} y=${edge.y} text=${labelOf(edge.key)} /></g>`,
        )}
        ${nodes.map(
          (node) =>
            html` <${Box} key=${node.name} node=${node} href=${hrefOf?.(node.name)} chosen=${node.name === chosen} />`,
        )}
      </svg>
    </div>
  `;
}
