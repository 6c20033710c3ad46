// The server decides what a slice looks like, as it does for the plot command. Its places are shares of the panel.
import { $, bytes, html, percent, say, styled, svg } from "./dom.js";

const pixelsPerPoint = 4 / 3;

function stroke({ colour, width, dashes, lines }) {
  return svg("path", {
    d: (lines ?? []).map((line) => `M${line.map(([x, y]) => `${x},${1 - y}`).join("L")}`).join(""),
    stroke: colour,
    "stroke-width": width * pixelsPerPoint,
    "stroke-dasharray": dashes?.map((dash) => dash * pixelsPerPoint).join(" ") ?? "none",
  });
}

function drawTicks(box, ticks, side) {
  box.replaceChildren(...(ticks ?? []).map(({ share, label }) => styled(html("span", {}, label), { [side]: percent(share) })));
}

export const decodeImage = ({ image }) => createImageBitmap(new Blob([bytes(image)]));

export function drawSlice({ x, y, aspect, bar, layers, warnings }, bitmap) {
  Object.assign($("heat"), { width: bitmap.width, height: bitmap.height }).getContext("2d").drawImage(bitmap, 0, 0);
  $("slice").style.setProperty("--aspect", aspect);
  const drawn = (layers ?? []).filter(({ lines }) => lines?.length);
  $("layers").replaceChildren(...drawn.map(stroke));
  $("legend").replaceChildren(...drawn.map((layer) =>
    html("li", {}, svg("svg", { viewBox: "-4 -7 36 16" }, stroke({ ...layer, lines: [[[0, 0], [28, 0]]] })), layer.name)));
  $("bar").replaceChildren(...bar.colours.map((background) => styled(html("span"), { background })));
  drawTicks($("x-ticks"), x.ticks, "left");
  drawTicks($("y-ticks"), y.ticks, "bottom");
  drawTicks($("bar-ticks"), bar.ticks, "bottom");
  say($("x-name"), x.name);
  say($("y-name"), y.name);
  say($("bar-name"), bar.label);
  say($("warnings"), (warnings ?? []).map((warning) => `${warning[0].toUpperCase()}${warning.slice(1)}.`).join(" "));
}

export function drawPath(path) {
  $("path").replaceChildren(...(path ? [stroke({ ...path.layer, colour: "#fff", width: 3.5, dashes: null }), stroke({ ...path.layer, width: 1.8 })] : []));
  say($("outcome"), path?.outcome ?? "");
}

export function drawCursor([x, y]) {
  styled($("cursor"), { left: percent(x), bottom: percent(y) });
}
