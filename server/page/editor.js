import { call } from "./calls.js";
import { $, action, bytes, html, latest, say } from "./dom.js";

const source = $("source");
const draftFields = ["source", "filename", "params"];
let builtins, typing;

async function loadBuiltins() {
  builtins ??= Object.fromEntries(await call("Builtins"));
  $("builtin").replaceChildren(html("option", { value: "" }, "a built-in problem…"), ...Object.keys(builtins).map((name) => html("option", {}, name)));
}

export async function openEditor() {
  document.title = "New problem · hjlearn";
  await loadBuiltins();
  if (source.value) return;
  if (sessionStorage.draft) fill(JSON.parse(sessionStorage.draft));
  else await edit({ builtin: "air3d" });
}

// edit puts a spec's problem in the editor, unless the user would rather keep what is there.
export async function edit({ builtin, source = "", filename, params = {}, files = {} }) {
  await loadBuiltins();
  if (sessionStorage.unsent && !confirm("Replace the problem in the editor? Its changes have not been trained.")) return false;
  delete sessionStorage.unsent;
  const chosen = new DataTransfer();
  for (const [name, content] of Object.entries(files)) chosen.items.add(new File([bytes(content)], name));
  $("files").files = chosen.files;
  fill({
    source: builtins[builtin] ?? source,
    filename: builtin ?? filename?.split(/[/\\]/).pop() ?? "problem",
    params: Object.entries(params).map((pair) => pair.join("=")).join(", "),
  });
  return true;
}

function fill(draft) {
  for (const id of draftFields) $(id).value = draft[id];
  changed(0);
}

function changed(delay) {
  sessionStorage.draft = JSON.stringify(Object.fromEntries(draftFields.map((id) => [id, $(id).value])));
  const lines = source.value.split("\n").length, gutter = $("gutter");
  while (gutter.children.length > lines) gutter.lastChild.remove();
  while (gutter.children.length < lines) gutter.append(html("li"));
  clearTimeout(typing);
  typing = setTimeout(check, delay);
}

function parameters() {
  return Object.fromEntries($("params").value.split(/[,;]/).filter((setting) => setting.trim()).map((setting) => {
    const [, name, value] = /^\s*([^=\s]+)\s*=\s*(\S+)\s*$/.exec(setting) ?? [];
    if (!Number.isFinite(Number(value))) throw new Error(`Write parameters as name=number, such as speed=0.5, not "${setting.trim()}".`);
    return [name, Number(value)];
  }));
}

const base64 = (file) => new Promise((done, fail) => {
  const reader = new FileReader();
  reader.onload = () => done(reader.result.split(",")[1] ?? "");
  reader.onerror = () => fail(new Error(`${file.name} cannot be read, or has changed; choose it again.`));
  reader.readAsDataURL(file);
});

async function spec() {
  const files = Object.fromEntries(await Promise.all([...$("files").files].map(async (file) => [file.name, await base64(file)])));
  const budget = $("budget").valueAsNumber;
  return {
    problem: { source: source.value, filename: $("filename").value, params: parameters(), files },
    preset: $("preset").value,
    ...(budget >= 0 && { budget: `${budget.toFixed(3)}s` }),
  };
}

// create shows a mistake at its line, and returns the job if there is none.
async function create(validateOnly) {
  const prefix = `${$("filename").value}:`;
  try {
    const job = await call("CreateJob", { spec: await spec(), validateOnly });
    showVerdict("No mistakes found.", false);
    return job;
  } catch (error) {
    const [before, ...after] = error.message.replace(/^invalid spec: (problem: )?/, "").split(prefix);
    const line = parseInt(after[0]);
    showVerdict(line ? `${before}Line ${after.join(prefix)}` : error.message, true, line);
  }
}

const check = latest(() => create(true));

function showVerdict(text, mistaken, line) {
  say($("verdict"), text);
  $("verdict").className = mistaken ? "alert" : "quiet";
  source.ariaInvalid = String(mistaken);
  [...$("gutter").children].forEach((item, i) => item.classList.toggle("wrong", i + 1 === line));
  $("to-line").hidden = !line;
  say($("to-line"), `Go to line ${line}`);
  $("to-line").onclick = () => {
    const lines = source.value.split("\n"), end = lines.slice(0, line).join("\n").length;
    source.focus();
    source.setSelectionRange(end - (lines[line - 1] ?? "").length, end);
    source.scrollTop = ($("gutter").children[line - 1]?.offsetTop ?? source.scrollHeight) - source.clientHeight / 2;
  };
}

source.onscroll = () => ($("gutter").scrollTop = source.scrollTop);
source.oninput = () => (sessionStorage.unsent = true);
$("editor").oninput = (event) => event.target === $("builtin") || changed(400);
$("editor").onkeydown = (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) $("editor").requestSubmit();
};
$("builtin").onchange = action(async () => {
  const builtin = $("builtin").value;
  $("builtin").value = builtin && (await edit({ builtin })) ? builtin : "";
});
$("editor").onsubmit = action(async () => {
  const job = await create(false);
  if (!job) return;
  delete sessionStorage.unsent;
  location.hash = job.name;
});
