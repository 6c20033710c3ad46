import { call } from "./calls.js";
import { $, complain, html, latest, short } from "./dom.js";
import { decodeImage, drawCursor, drawPath, drawSlice } from "./figure.js";

const notches = 200; // on a slider
const clamp = (x, lo, hi) => Math.min(Math.max(x, lo), hi);

// What the user has chosen for the job on show. The server fills in the rest.
let view, settling;
let cursor = [0.5, 0.5];

export function resetSlice() {
  view = { held: new Map(), sliders: new Map() };
  $("slice").hidden = $("controls").hidden = true;
  $("no-slice").hidden = false;
  drawPath(null);
}

export function currentView() {
  const { model, axes, held, start } = view;
  return { model: model.name, axes, start, at: Object.fromEntries([...held].filter(([name]) => !axes?.includes(name))) };
}

export function showModel(model) {
  if (model.name === view.model?.name && model.sha256 === view.model.sha256) return;
  view.model = model;
  changed();
}

// changed draws a coarse slice at once, and a fine one with its path when all is still.
function changed() {
  drawCoarse();
  clearTimeout(settling);
  settling = setTimeout(() => {
    drawFine();
    follow();
  }, 200);
}

// ask returns nothing if the job has left the page, or the checkpoint has just made way for the model.
async function ask(method, quick) {
  const mine = view;
  if (!mine.model) return null;
  const reply = await call(method, { ...currentView(), quick }).catch((error) => {
    if (error.status !== 404) throw error;
  });
  if (reply?.image) reply.bitmap = await decodeImage(reply);
  return view === mine ? reply : null;
}

let slicesAsked = 0, sliceDrawn = 0;

async function redraw(quick) {
  const turn = ++slicesAsked, slice = await ask("Slice", quick);
  if (!slice || turn < sliceDrawn) return;
  sliceDrawn = turn;
  if (!view.axes) addControls(slice);
  slice.coordinates.forEach((coordinate, i) => view.sliders.get(coordinate.name).update(coordinate, slice.at[i]));
  drawSlice(slice, slice.bitmap);
  $("slice").hidden = $("controls").hidden = false;
  $("no-slice").hidden = true;
}

// They queue apart, so that a slider never waits for a fine slice.
const drawCoarse = latest(() => redraw(true)), drawFine = latest(() => redraw(false));

const follow = latest(async () => {
  const asked = view.start && JSON.stringify(currentView());
  const path = asked && (await ask("Path"));
  if (path && asked === JSON.stringify(currentView())) drawPath(path);
});

function moved() {
  complain(null);
  drawPath(null);
  changed();
}

function addControls({ coordinates, axes }) {
  view.axes = axes;
  view.sliders = new Map(coordinates.map(({ name }) => [name, newSlider(name)]));
  $("sliders").replaceChildren(...[...view.sliders.values()].map(({ row }) => row));
  const options = () => coordinates.map(({ name }) => html("option", { value: name }, name));
  $("x-axis").replaceChildren(...options());
  $("y-axis").replaceChildren(...options(), html("option", { value: "" }, "the value"));
  showAxes();
}

function showAxes() {
  [$("x-axis").value, $("y-axis").value = ""] = view.axes;
}

function newSlider(name) {
  const label = name === "t" ? "time to go" : name;
  const range = html("input", { type: "range", max: notches, "aria-label": label });
  const number = html("input", { type: "number", step: "any", "aria-label": `${label}, exactly` });
  const row = html("div", {}, html("span", {}, label), range, number);
  let span;
  const show = (value) => {
    const length = span.hi - span.lo || 1, leading = Math.floor(Math.log10(Math.abs(value) / length)); // digits that the whole range shares
    range.value = (notches * (value - span.lo)) / length;
    range.ariaValueText = number.value = short(value, 5 + clamp(leading, 0, 10));
  };
  const hold = (value) => {
    view.held.set(name, clamp(value, span.lo, span.hi));
    show(view.held.get(name));
    moved();
  };
  range.oninput = () => hold((1 - range.value / notches) * span.lo + (range.value / notches) * span.hi);
  number.onchange = () => Number.isNaN(number.valueAsNumber) || hold(number.valueAsNumber);
  return {
    row,
    // The time's range grows as training goes on.
    update(coordinate, value) {
      const grown = span?.hi !== coordinate.hi;
      span = coordinate;
      row.hidden = view.axes.includes(name);
      if (grown) show(view.held.get(name) ?? value);
    },
  };
}

[$("x-axis"), $("y-axis")].forEach((select, i) => {
  select.onchange = () => {
    const axes = [...view.axes];
    if (axes[1 - i] === select.value) axes[1 - i] = axes[i]; // they swap
    axes[i] = select.value;
    Object.assign(view, { axes: axes.filter(Boolean), start: null });
    showAxes();
    moved();
  };
});

function point(at) {
  drawCursor((cursor = at.map((share) => clamp(share, 0, 1))));
}

function start(at) {
  view.start = at;
  drawPath(null);
  follow();
}

$("panel").onclick = ({ clientX, clientY }) => {
  const { left, bottom, width, height } = $("heat").getBoundingClientRect();
  point([(clientX - left) / width, (bottom - clientY) / height]);
  start(cursor);
};
$("panel").onkeydown = (event) => {
  const way = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowDown: [0, -1], ArrowUp: [0, 1] }[event.key];
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  if (way) point(cursor.map((share, i) => share + way[i] * (event.shiftKey ? 0.1 : 0.02)));
  else if (event.key === "Enter" || event.key === " ") start(cursor);
  else if (event.key === "Escape") start(null);
  else return;
  event.preventDefault();
};
drawCursor(cursor);
