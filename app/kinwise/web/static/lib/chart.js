// An ECharts chart. The library is fetched only when the first is shown.

import { html, useEffect, useRef, useState } from "../vendor/preact-htm.js";

export const COLORS = ["#0f766e", "#d97706", "#4f46e5", "#be123c", "#0369a1", "#65a30d", "#9333ea", "#78716c"];
export const MUTED = "#94a3b8";

/** A class keeps its colour on every page, and the class of interest has the warm one. */
export function classColor({ classes, positive }, label) {
  const order =
    positive == null ? (classes ?? []) : classes.filter((each) => each !== positive).toSpliced(1, 0, positive);
  return order.includes(label) ? COLORS[order.indexOf(label) % COLORS.length] : COLORS[0];
}

const AXIS = {
  axisLine: { lineStyle: { color: "#cbd5e1" } },
  axisTick: { show: false },
  axisLabel: { color: "#475569" },
  nameTextStyle: { color: "#475569" },
  splitLine: { lineStyle: { color: "#eef2f6" } },
};
const THEME = {
  color: COLORS,
  valueAxis: AXIS,
  categoryAxis: AXIS,
  textStyle: { fontFamily: "system-ui, sans-serif" },
};

/** `label` says what it shows, for a screen reader. Tooltips are drawn, never HTML, so users' text stays text. */
export function Chart({ option, label, height = 280, onClick }) {
  const box = useRef();
  const clicked = useRef();
  const [chart, setChart] = useState(null);
  clicked.current = onClick;
  useEffect(() => {
    let made, gone;
    const resizing = new ResizeObserver(() => made.resize());
    import("../vendor/echarts.js").then((echarts) => {
      if (gone) return;
      made = echarts.init(box.current, THEME, { renderer: "svg" });
      made.on("click", (event) => clicked.current?.(event));
      resizing.observe(box.current);
      setChart(made);
    });
    return () => {
      gone = true;
      resizing.disconnect();
      made?.dispose();
    };
  }, []);
  useEffect(() => {
    const tooltip = { confine: true, ...option.tooltip, renderMode: "richText" };
    chart?.setOption({ animation: false, ...option, tooltip }, { notMerge: true });
  }, [chart, option]);
  return html`<div class="chart" ref=${box} role="img" aria-label=${label} style=${{ height: `${height}px` }}></div>`;
}
