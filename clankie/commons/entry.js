// One entry of a thread. An agent's words are Markdown; the owner's are shown as they were sent.

import { actionButton } from "./act.js";
import { call, callOn } from "./api.js";
import { copyButton, h, ifChanged, set, setText } from "./dom.js";
import { markdown } from "./markdown.js";
import { clock, counted, printable } from "./text.js";

const UNSETTLED = ["queued", "sent", "delivered", "uncertain"];
/** @type {Record<string, string>} */
const DETAILS = {
  draft: "until its input box is free",
  dialog: "until its dialog is answered",
  limit: "until the usage limit lifts",
  signed_out: "until it is signed in",
  billing: "until it has credit",
};

/** Sends a failed message again, or lets a seat's held queue go on. @param {string} label @param {string} target @param {import("./refusal.js").Refusal} refusal */
export function retryButton(label, target, refusal, attributes = {}) {
  /** @param {string} key */
  async function retry(key) {
    const { name, message } = await call("Retry", { target, key });
    return { text: message ? `Sent to ${name} again` : `${name}'s queue goes on` };
  }
  return actionButton(label, { id: `retry ${target}`, refusal }, retry, attributes);
}

/** @param {Api.ToolCall[]} calls */
function toolCalls(calls) {
  const failed = calls.filter((it) => it.succeeded === false).length;
  /** @param {Api.ToolCall} call */
  function draw({ summary, succeeded, output }) {
    const [sign, word] = succeeded === undefined ? ["▸", "called"] : succeeded ? ["✓", "succeeded"] : ["✗", "failed"];
    const head = h("p", { "data-result": word }, h("b", { role: "img", "aria-label": word }, sign), printable(summary));
    return output ? [head, h("pre", {}, printable(output))] : [head];
  }
  const count = `${counted(calls.length, "tool call")}${failed > 0 ? `, ${failed} failed` : ""}`;
  return [h("summary", {}, count), ...calls.flatMap(draw)];
}

/** @param {string} name @param {Api.Entry} first @param {import("./refusal.js").Refusal} refusal */
export function createEntry(name, first, refusal) {
  const { role, text, at, from, messageId = "" } = first;
  const speaker = printable(from ?? { operator: "You", agent: name, peer: "Another agent", system: "Clankie" }[role]);
  const [state, detail] = [h("span", { class: "state" }), h("span", { class: "detail" })];
  const takeBack = async () => void (await callOn("Cancel", messageId, {}));
  const cancel = actionButton("Cancel", { id: `cancel ${messageId}`, refusal }, takeBack, { class: "quiet" });
  const retry = retryButton("Retry", messageId, refusal, { class: "quiet", title: "Send it again, as a new message" });
  const quote = h("q", {}, printable(first.quote ?? ""));
  const tools = h("details", { class: "tools" });
  const isNote = role === "system" && !messageId;
  const end = h(
    "footer",
    {},
    !isNote && h("b", {}, speaker),
    h("time", { datetime: at }, clock(at)),
    state,
    detail,
    cancel,
    retry,
    !isNote && copyButton(text, "Copy it as it was written"),
  );
  const words = first.markdown
    ? markdown(first.markdown)
    : h(isNote ? "span" : "div", { class: !isNote && "verbatim" }, printable(text));
  const element = h("li", { class: `entry ${isNote ? "note" : role}` }, quote, tools, words, end);
  const drawCalls = ifChanged((/** @type {string} */ calls) => tools.replaceChildren(...toolCalls(JSON.parse(calls))));

  /** @param {Api.Entry} entry */
  function update(entry) {
    set(element, { "data-state": entry.state });
    setText(state, entry.state ?? "");
    setText(detail, printable(DETAILS[entry.detail ?? ""] ?? entry.detail ?? ""));
    cancel.hidden = entry.state !== "queued";
    retry.hidden = entry.state !== "failed";
    tools.hidden = !entry.calls;
    if (entry.calls) drawCalls(JSON.stringify(entry.calls));
  }
  update(first);
  return { ...first, element, end, quote, update, mayChange: () => UNSETTLED.includes(element.dataset.state ?? "") };
}
