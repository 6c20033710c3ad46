import { html, short, svg } from "./dom.js";

// Curves draws a small chart of each loss against the step.
export class Curves {
  #history = [];

  constructor(box) {
    this.box = box;
    box.replaceChildren();
  }

  isEmpty() {
    return this.#history.length === 0;
  }

  // add drops what the new metrics supersede: repeats, and the steps that a resumed job makes again.
  add(metrics) {
    if (metrics.length === 0) return;
    for (const { step = 0, losses } of metrics) {
      while (this.#history.at(-1)?.step >= step) this.#history.pop();
      this.#history.push({ step, losses });
    }
    const points = this.#history.flatMap(({ step, losses }) => losses.map(({ name, value = 0 }) => ({ name, step, value })));
    const series = Map.groupBy(points.filter(({ value }) => Number.isFinite(value)), ({ name }) => name);
    this.box.replaceChildren(...[...series].map(([name, own]) => chart(name, own, this.#history.at(-1).step)));
  }
}

function chart(name, points, lastStep) {
  const [width, height, left, top, bottom] = [220, 120, 56, 10, 100];
  const values = points.map(({ value }) => value);
  const lo = values.reduce((a, b) => Math.min(a, b)), hi = values.reduce((a, b) => Math.max(a, b));
  const logarithmic = lo > 0 && hi > 3 * lo, scale = logarithmic ? Math.log : Number;
  const x = (step) => left + ((width - left - 4) * step) / (lastStep || 1);
  const y = (value) => bottom - ((bottom - top) * (scale(value) - scale(lo))) / (scale(hi) - scale(lo) || 1);
  const text = (x, y, anchor, words) => svg("text", { x, y, "text-anchor": anchor }, words);
  const label = (value) => (value && Math.abs(value) < 1e-3 ? value.toExponential(1) : short(value, hi - lo > Math.abs(hi) / 5 ? 2 : 4));
  const last = points.at(-1), levels = new Set([lo, logarithmic ? Math.sqrt(lo * hi) : (lo + hi) / 2, hi]);
  return html("figure", {},
    html("figcaption", {}, `${name} `, html("b", {}, short(last.value, 3)), logarithmic ? " · log" : ""),
    svg("svg", { viewBox: `0 0 ${width} ${height}`, "aria-hidden": true },
      ...[...levels].flatMap((level) => [
        svg("line", { x1: left, x2: width - 4, y1: y(level), y2: y(level) }),
        text(left - 5, y(level) + 3, "end", label(level)),
      ]),
      text(left, height - 2, "start", "0"),
      text(width - 4, height - 2, "end", `step ${lastStep}`),
      svg("polyline", { points: points.map(({ step, value }) => `${x(step)},${y(value)}`).join(" ") }),
      svg("circle", { cx: x(last.step), cy: y(last.value), r: 2.5 })));
}
