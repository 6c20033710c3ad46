import { call } from "./calls.js";
import { $, html, latest, say } from "./dom.js";

export const isOver = (job) => ["SUCCEEDED", "FAILED", "CANCELLED"].includes(job.state);

export function titleOf({ spec, started }) {
  const name = started?.problem ?? spec.problem?.builtin ?? spec.problem?.filename?.replace(/\.star$/, "") ?? "";
  return `${spec.certify ? "certify" : spec.tune ? "tune" : ""} ${name}`.trim() || "problem";
}

export function showState(badge, job) {
  const state = job.result?.verdict?.faults ? "poor" : job.result?.certificate ? "certified" : job.state.toLowerCase();
  badge.className = `badge ${state}`;
  say(badge, state === "poor" ? "poor model" : state);
}

const pageTokens = [""];
let nextToken;
let rows = new Map(); // are kept, so that the focus is too

export const refreshList = latest(async () => {
  const page = await call("ListJobs", { pageToken: pageTokens.at(-1) }).catch(() => null);
  $("offline").hidden = page !== null;
  if (!page) return;
  const jobs = page.jobs ?? [], old = rows;
  rows = new Map(jobs.map((job) => [job.name, old.get(job.name) ?? newRow(job)]));
  for (const [name, row] of old) if (!rows.has(name)) row.remove();
  jobs.forEach((job, i) => {
    const row = rows.get(job.name), link = row.firstChild;
    say(link.children[0], titleOf(job));
    showState(link.children[1], job);
    link.ariaCurrent = location.hash === `#${job.name}` ? "page" : null;
    if ($("jobs").children[i] !== row) $("jobs").insertBefore(row, $("jobs").children[i] ?? null);
  });
  nextToken = page.nextPageToken;
  $("no-jobs").hidden = jobs.length > 0;
  $("older").hidden = !nextToken;
  $("newer").hidden = pageTokens.length === 1;
});

function newRow({ name, createTime }) {
  const when = new Date(createTime).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  return html("li", {}, html("a", { href: `#${name}` }, html("b"), html("span"), html("time", {}, when)));
}

$("older").onclick = () => {
  if (nextToken !== pageTokens.at(-1)) pageTokens.push(nextToken);
  refreshList();
};
$("newer").onclick = () => {
  if (pageTokens.length > 1) pageTokens.pop();
  refreshList();
};
