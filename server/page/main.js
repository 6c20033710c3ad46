import { $, complain } from "./dom.js";
import { openEditor } from "./editor.js";
import { closeJob, openJob } from "./job.js";
import { refreshList } from "./list.js";

const heading = () => document.querySelector("main > :not([hidden]) h1");

function route() {
  const name = location.hash.slice(1), isJob = name.startsWith("jobs/");
  complain(null);
  closeJob();
  $("editor").hidden = isJob;
  $("job").hidden = !isJob;
  (isJob ? openJob(name) : openEditor()).catch(complain);
  refreshList();
}

addEventListener("hashchange", () => {
  route();
  heading().focus();
});
$("skip").onclick = () => heading()?.focus();
setInterval(() => document.hidden || refreshList(), 2000);
route();
