import { latestOnly, signIn } from "./api.js";
import { drawOverview } from "./charts.js";
import { byId, folderName, number, reporting } from "./dom.js";
import { stopRow } from "./stops.js";

const TYPING_PAUSE_MS = 200;
const fetchOverview = latestOnly("overview");
const fetchStops = latestOnly("stops");
let project = null;
let oldestListed;
let typing;

const chosen = (name) => document.querySelector(`input[name=${name}]:checked`).value;

function since() {
  const now = new Date();
  const days = chosen("period");
  return days ? new Date(now.getFullYear(), now.getMonth(), now.getDate() - days + 1) / 1000 : null;
}

async function loadOverview() {
  drawOverview(await fetchOverview({ since: since() }), since(), reporting(chooseProject));
  document.querySelector("main").hidden = byId("period").hidden = false;
}

async function loadStops(before) {
  const show = chosen("show");
  const search = byId("search").value.trim().toWellFormed();
  const kind = show === "marked" ? { mark: "any" } : { decision: show || null };
  const list = byId("stops");
  list.setAttribute("aria-busy", true);
  byId("more").disabled = true;
  const { stops, more } = await fetchStops({ since: since(), project, search, before, ...kind });
  const rows = stops.map((stop) => stopRow(stop, loadOverview));
  if (before) list.append(...rows);
  else list.replaceChildren(...rows);
  if (before) rows[0]?.querySelector("summary").focus();
  oldestListed = stops.at(-1)?.id;
  list.setAttribute("aria-busy", false);
  Object.assign(byId("more"), { hidden: !more, disabled: false });
  const listed = list.children.length;
  byId("count").textContent = listed ? `${more ? "The newest " : ""}${number(listed)}${more ? "" : " in all"}` : "No stop matches.";
}

function chooseProject(path) {
  project = path;
  const chip = byId("project");
  chip.hidden = !path;
  chip.textContent = path && `${folderName(path)}  ×`;
  chip.setAttribute("aria-label", path ? `Stop listing only ${folderName(path)}` : "");
  (path ? chip : byId("search")).focus();
  return loadStops();
}

const loadAll = () => Promise.all([loadOverview(), loadStops()]);
const start = reporting(() => signIn().then(loadAll));
const reloadStops = reporting(() => loadStops());

byId("period").addEventListener("change", reporting(loadAll));
byId("show").addEventListener("change", reloadStops);
byId("project").addEventListener("click", reporting(() => chooseProject(null)));
byId("more").addEventListener("click", reporting(() => loadStops(oldestListed)));
byId("search").addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(reloadStops, TYPING_PAUSE_MS);
});
addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== byId("search") && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    byId("search").focus();
  }
});
addEventListener("hashchange", start);
start();
