import { call, post } from "./calls.js";
import { Curves } from "./curves.js";
import { $, action, html, say, sleep } from "./dom.js";
import { edit } from "./editor.js";
import { isOver, refreshList, showState, titleOf } from "./list.js";
import { currentView, resetSlice, showModel } from "./slice.js";

let visit = null; // the job on show, as last seen

export function closeJob() {
  visit = null;
  resetSlice();
}

// openJob follows a job until it is over, or another is opened.
export async function openJob(name) {
  const mine = (visit = {}), curves = new Curves($("curves"));
  $("job").className = "loading";
  for (let after = 0; ; ) {
    const news = await call("Follow", { name, after }).catch((error) => {
      if (error.status < 500 && visit === mine) throw error; // anything else may pass, as when the server restarts
    });
    if (visit !== mine) return;
    if (news) {
      ({ after, job: mine.job } = news);
      curves.add(news.metrics);
      $("training").hidden = curves.isEmpty();
      show(news.job, news.report);
      if (after < Number(news.job.lastSequence)) continue;
      if (isOver(news.job)) return refreshList();
    }
    await sleep(document.hidden ? 3000 : 300);
  }
}

// bestModel returns the result, or else the latest checkpoint, or else the model that the job began with.
function bestModel({ artifacts = [] }) {
  const files = ["/model.safetensors", "/model.safetensors.checkpoint", "/start.safetensors"];
  return files.map((file) => artifacts.find(({ name }) => name.endsWith(file))).find(Boolean);
}

function show(job, report) {
  const model = bestModel(job), over = isOver(job);
  $("job").className = "";
  document.title = `${titleOf(job)} · hjlearn`;
  say($("title"), titleOf(job));
  showState($("state"), job);
  say($("report-title"), job.result?.certificate ? "Certificate" : "Report");
  say($("report"), report);
  say($("no-slice"), over ? "This job has left no model." : "The slice appears with the first checkpoint.");
  $("progress").value = job.metrics?.progress ?? 0;
  $("progress").hidden = $("cancel").hidden = over;
  $("delete").hidden = !over;
  $("copy").hidden = !job.spec.problem;
  $("certifying").hidden = !job.result?.verdict || job.result.verdict.kind === "minimize";
  $("downloads").hidden = !model;
  if (model) showModel(model);
}

$("copy").onclick = action(async () => {
  const { name, spec: { problem } } = visit.job;
  if (await edit({ ...problem, files: problem.fileSha256 && (await call("Files", { name })) })) location.hash = "new";
});
$("cancel").onclick = action(() => call("CancelJob", { name: visit.job.name }));
$("delete").onclick = action(async () => {
  if (!confirm(`Delete ${titleOf(visit.job)} and its model? That cannot be undone.`)) return;
  await call("DeleteJob", { name: visit.job.name });
  location.hash = "new";
});
$("certify").onclick = action(async () => {
  location.hash = (await call("CreateJob", { spec: { certify: visit.job.name, epsilon: Number($("epsilon").value) } })).name;
});

// A link cannot carry the token, so a file is fetched and then handed to the browser.
for (const button of $("downloads").querySelectorAll("button")) {
  button.onclick = action(async () => {
    const { format } = button.dataset, view = currentView(), name = visit.job.started?.problem ?? "model";
    const href = URL.createObjectURL(await (await post("Download", { ...view, format })).blob());
    html("a", { href, download: name + (format || /\.safetensors.*/.exec(view.model)[0]) }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  });
}
