import { byId, el, folderName, number, percent, spoken, sum, withAttributes, withShare } from "./dom.js";

const DAY = 86_400_000;
const MAX_COLUMNS = 92;
const MAX_RANKED = 6;

export function drawOverview(overview, since, chooseProject) {
  const { judge, strength, mode, paused } = overview.settings;
  byId("settings").textContent = `${judge} judge · ${strength} · ${paused ? "paused" : `${mode} mode`}`;
  byId("figures").replaceChildren(...figures(overview));
  byId("days").replaceChildren(overTime(overview, since));
  byId("scores").replaceChildren(scores(overview));
  byId("kinds").replaceChildren(ranking(overview.hand_backs_by_kind, (kind) => el("span", spoken(kind))));
  byId("projects").replaceChildren(ranking(overview.hand_backs_by_project, (path) => projectLink(path, chooseProject)));
  byId("latency").replaceChildren(latency(overview));
}

function figures({ stops, outcomes, after_block: after, latency_ms: latency, marks }) {
  const handBacks = stops - outcomes.allowed;
  const known = after.more_work + after.no_more_work;
  return [
    ["Stops judged", number(stops), `${number(marks.right)} marked right, ${number(marks.wrong)} wrong`],
    ["Hand-backs", number(handBacks), stops && `${percent(handBacks, stops)} of stops, ${number(outcomes.blocked)} sent back`],
    ["More work after a block", known ? percent(after.more_work, known) : "–", known && `${number(after.more_work)} of ${number(known)} with a known sequel`],
    ["Median latency", stops ? `${number(latency.p50)} ms` : "–", stops && `95th percentile ${number(latency.p95)} ms`],
  ].map(([name, value, note]) => el("div", el("dt", name), el("dd.value", value), el("dd.note", note)));
}

const nothing = (words) => el("p.nothing", words);

// Each column is {label, allow, block}. `marks` and `ticks` are [position from 0 to 1, node or text].
function columns({ name, data, ticks, marks = [], power = 1 }) {
  const top = roundUp(Math.max(...data.map((each) => each.allow + each.block)));
  const bars = data.map(({ label, allow, block }) => {
    const bar = el("div.bar", allow && withShare(el("i.allow"), allow), block && withShare(el("i.block"), block));
    const title = `${label}: ${number(allow + block)} stops${block ? `, ${number(block)} hand-backs` : ""}`;
    return withAttributes(el("div.column", allow + block && withShare(bar, ((allow + block) / top) ** power)), { title });
  });
  const rules = [1, 0.5].map((share) => {
    const count = top * share ** (1 / power);
    return Number.isInteger(count) && withShare(el("div.rule", el("span", number(count))), share);
  });
  const placed = ([position, node]) => withShare(node, position);
  const plot = el("div.plot", ...rules, ...bars, ...marks.map(placed));
  const axis = el("div.axis", ...ticks.map(([position, text]) => placed([position, el("span", text)])));
  return withAttributes(el("div.chart", plot, axis), { role: "img", "aria-label": name });
}

function roundUp(count) {
  const unit = 10 ** Math.floor(Math.log10(count));
  return Math.ceil(unit * [1, 1.2, 1.6, 2, 3, 4, 6, 8, 10].find((step) => unit * step >= count));
}

// Days are numbered as UTC dates, so that a change of the clocks skips none.
const dayOf = (date) => Date.UTC(date.getFullYear(), date.getMonth(), date.getDate()) / DAY;

function overTime({ days, stops }, since) {
  if (!stops) return nothing("No stops in this period.");
  const counted = Object.entries(days).map(([date, outcomes]) => [Date.parse(date) / DAY, outcomes]);
  const first = Math.min(counted[0][0], since ? dayOf(new Date(since * 1000)) : Infinity);
  const last = Math.max(counted.at(-1)[0], dayOf(new Date()));
  const span = Math.ceil((last - first + 1) / MAX_COLUMNS);
  const style = { timeZone: "UTC", month: "short", day: "numeric", year: last - first > 300 ? "numeric" : undefined };
  const date = (at) => new Date((first + at * span) * DAY).toLocaleDateString("en", style);
  const data = Array.from({ length: Math.floor((last - first) / span) + 1 }, (_, at) => ({
    label: span > 1 ? `${span} days from ${date(at)}` : date(at),
    allow: 0,
    block: 0,
  }));
  for (const [day, { allowed, ...handBacks }] of counted) {
    const column = data[Math.floor((day - first) / span)];
    column.allow += allowed;
    column.block += sum(Object.values(handBacks));
  }
  const every = Math.ceil(data.length / 5);
  const ticks = [...data.keys()].filter((at) => at % every === 0).map((at) => [(at + 0.5) / data.length, date(at)]);
  return columns({ name: `${number(stops)} stops since ${date(0)}`, data, ticks });
}

function scores({ scores: bins, thresholds, settings }) {
  if (!bins.some((bin) => bin.allow + bin.block)) return nothing("No model scored a stop in this period.");
  const edge = (at) => (at / bins.length).toFixed(3);
  const bars = Object.entries(thresholds).map(([strength, bar]) => [strength, bar, `${strength} ${bar.toFixed(2)}`]);
  return columns({
    name: `The model's scores. Thresholds: ${bars.map(([, , label]) => label).join(", ") || "not known"}`,
    data: bins.map((bin, at) => ({ label: `${edge(at)} to ${edge(at + 1)}`, ...bin })),
    ticks: [0, 0.25, 0.5, 0.75, 1].map((score) => [score, String(score)]),
    marks: bars.map(([strength, bar, label]) => {
      const line = el(`div.threshold.${strength}`, el("span", label));
      line.classList.toggle("chosen", strength === settings.strength);
      line.classList.toggle("low", bar < 0.25);
      return [bar, line];
    }),
    power: 0.5,
  });
}

function latency({ stops, latencies: { edges, counts }, latency_ms: { p50, p95 } }) {
  if (!stops) return nothing("No stops in this period.");
  const label = (at) => (at < edges.length ? `${edges[at - 1] ?? 0} to ${edges[at]} ms` : `${edges.at(-1)} ms or more`);
  return columns({
    name: `Latency: median ${p50} ms, 95th percentile ${p95} ms`,
    data: counts.map((count, at) => ({ label: label(at), allow: count, block: 0 })),
    ticks: edges.map((edge, at) => [(at + 1) / counts.length, String(edge)]),
  });
}

function ranking(counts, labelOf) {
  const ranked = Object.entries(counts);
  if (!ranked.length) return nothing("No hand-backs in this period.");
  const rest = ranked.length > MAX_RANKED ? ranked.splice(MAX_RANKED - 1) : [];
  const rows = ranked.map(([name, count]) => [labelOf(name), count]);
  if (rest.length) rows.push([el("span.muted", `${number(rest.length)} others`), sum(rest.map(([, count]) => count))]);
  const most = Math.max(...rows.map(([, count]) => count));
  return el("ol.ranking", ...rows.map(([label, count]) => withShare(el("li", label, el("b", number(count))), count / most)));
}

function projectLink(path, chooseProject) {
  if (!path) return el("span", folderName(path));
  const link = withAttributes(el("button.link", folderName(path)), { type: "button", title: `List the stops in ${path}` });
  link.addEventListener("click", () => chooseProject(path));
  return link;
}
