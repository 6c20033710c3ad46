// Text reaches the page only as text nodes and attribute values, never as markup.

export const $ = (id) => document.getElementById(id);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

export const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export function styled(element, style) {
  Object.assign(element.style, style);
  return element;
}

// say leaves text that is right alone, so that it stays selected and is not read aloud again.
export function say(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export const percent = (share) => `${100 * share}%`;
export const short = (number, digits = 4) => String(Number(number.toPrecision(digits)));
export const sleep = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));

export function complain(error) {
  say($("trouble"), error?.message ?? "");
  $("trouble").hidden = !error;
}

// action returns a listener that shows what goes wrong, and ignores a second press while the first is at work.
export function action(act) {
  let busy = false;
  return async (event) => {
    event.preventDefault();
    if (busy) return;
    busy = true;
    const target = event.currentTarget;
    target.ariaBusy = "true";
    complain(null);
    await act(event).catch(complain);
    target.ariaBusy = null;
    busy = false;
  };
}

// latest returns a function that runs work, one run at a time. Calls during a run become one more.
export function latest(work) {
  let running = false, wanted = false;
  return async () => {
    wanted = true;
    if (running) return;
    for (running = true; wanted; ) {
      wanted = false;
      await work().catch(complain);
    }
    running = false;
  };
}

export const bytes = (base64) => Uint8Array.from(atob(base64), (c) => c.charCodeAt(0));
