import { call } from "./api.js";
import { el, folderName, number, reporting, spoken, withAttributes } from "./dom.js";

const TIME = new Intl.DateTimeFormat("en", { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", hourCycle: "h23" });

export function stopRow(stop, onMarked) {
  const badge = el("span.mark", stop.mark);
  const summary = el(
    "summary",
    el(`span.outcome.${stop.outcome}`, spoken(stop.outcome)),
    el("span.said", stop.request ? el("bdi", stop.request) : el("span.muted", spoken(stop.reason)), badge),
    withAttributes(el("bdi.project", folderName(stop.project)), { title: stop.project }),
    el("span.score", stop.decided_by === "model" ? stop.p.toFixed(2) : stop.decided_by),
    withAttributes(el("time", TIME.format(new Date(stop.time))), { datetime: stop.time }),
  );
  const row = el("details", summary);
  const marked = (word) => {
    badge.textContent = word;
    return onMarked();
  };
  row.addEventListener("toggle", reporting(async () => {
    if (row.open && row.children.length === 1) {
      const body = opened(await call("GET", `stops/${stop.id}`), marked);
      if (row.children.length === 1) row.append(body);
    }
  }));
  return row;
}

function opened(receipt, onMarked) {
  const { id, client, latency_ms: latency, explanation, state } = receipt;
  const about = el("p.muted", `Receipt ${id} · ${client} · ${number(Math.round(latency))} ms`);
  const verdict = el("div.verdict", el("div", el("p", explanation.join(" ")), about), markButtons(receipt, onMarked));
  if (!state) return el("div.opened", verdict, el("p.muted", "The turn’s text is not kept, so there is nothing to learn from."));
  return el("div.opened", verdict, el(
    "div.turn",
    el("section", el("h3", "Request"), passage(state.request)),
    el("section", el("h3", "Evidence"), evidence(state, receipt.quote)),
    el("section", el("h3", "Reply"), passage(state.reply)),
  ));
}

const passage = (text) => withAttributes(el("div.passage", text), { tabindex: 0 });

function evidence({ tools, tool_results: calls, ...state }, quote) {
  const notes = [
    ["Standing approval", [state.standing_approval].filter(Boolean)],
    ["Project rule", state.project_rules],
    ["Running", tools.background_jobs],
    ["Open to-do", state.open_todos],
  ].flatMap(([name, texts]) => texts.map((text) => el("p", el("span.muted", `${name}: `), text)));
  const counted = calls.length < tools.count ? `The last ${calls.length} of ${number(tools.count)} tool calls` : !calls.length && "No tool calls";
  const box = el("div.evidence", quote && el("blockquote", quote), ...notes, counted && el("p.muted", counted), ...calls.map(toolCall));
  return withAttributes(box, { tabindex: 0 });
}

function toolCall({ tool, input, exit_code: code, output_excerpt: output, denied }) {
  const failure = denied ? "refused" : code && `exit ${code}`;
  return el("div.call", el("b", tool), " ", input, " ", failure && el("em", failure), output && el("samp", output));
}

function markButtons({ id, mark }, onMarked) {
  const status = withAttributes(el("span.muted"), { role: "status" });
  const buttons = ["right", "wrong"].map((word) => withAttributes(el("button", spoken(word)), { type: "button", value: word }));
  const show = () => {
    for (const button of buttons) button.setAttribute("aria-pressed", button.value === mark);
    status.textContent = mark ? "Queued for realstop learn" : "This verdict was";
  };
  for (const button of buttons) {
    button.addEventListener("click", reporting(async () => {
      ({ mark } = await call("PUT", `stops/${id}/mark`, { body: { mark: button.value === mark ? null : button.value } }));
      show();
      await onMarked(mark);
    }));
  }
  show();
  return withAttributes(el("div.marking", status, ...buttons), { role: "group", "aria-label": "Mark this verdict" });
}
