// One entry of a thread. An agent's words are Markdown; the owner's are shown as they were sent.

import { call } from "./api.js";
import { button, copyButton, h, set, setText } from "./dom.js";
import { markdown } from "./markdown.js";
import { clock, counted, printable } from "./text.js";

/**
 * @typedef {object} Entry
 * @property {number} id
 * @property {string} role
 * @property {string} text
 * @property {string} at
 * @property {string} [from]
 * @property {string} [messageId]
 * @property {string} [state]
 * @property {string} [detail]
 * @property {string} [replyTo]
 * @property {string} [quote]
 * @property {boolean} [unread]
 * @property {string[]} [tools]
 * @property {import("./markdown.js").Tree} [markdown]
 */

const UNSETTLED = ["queued", "sent", "delivered", "uncertain"];
/** @type {Record<string, string>} */
const DETAILS = {
  draft: "until its input box is free",
  dialog: "until its dialog is answered",
  limit: "until the usage limit lifts",
  signed_out: "until it is signed in",
  billing: "until it has credit",
};

/** @param {string} name @param {Entry} first @param {import("./thread.js").Refusal} refusal */
export function createEntry(name, first, refusal) {
  const { role, text, at, from, messageId } = first;
  const speaker = printable(from ?? { operator: "You", agent: name }[role] ?? "Clankie");
  const [state, detail] = [h("span", { class: "state" }), h("span", { class: "detail" })];
  const cancel = button("Cancel", () => refusal.attempt(() => call("DELETE", `/v1/fleet/messages/${messageId}`)), {
    class: "quiet",
  });
  const quote = h("q", { hidden: !first.quote }, printable(first.quote ?? ""));
  const copy = copyButton(text, "Copy it as it was written");
  const again = () => call("POST", "/v1/fleet/retry", { target: messageId });
  const retry = button("Retry", () => refusal.attempt(again), {
    class: "quiet",
    title: "Send it again, as a new message",
  });
  const tools = h("details", { class: "tools" });
  const isNote = role === "system" && !messageId;
  const element = h(
    "li",
    { class: `entry ${isNote ? "note" : role}` },
    quote,
    tools,
    first.markdown
      ? markdown(first.markdown)
      : h(isNote ? "span" : "div", { class: !isNote && "verbatim" }, printable(text)),
    h(
      "footer",
      {},
      !isNote && h("b", {}, speaker),
      h("time", { datetime: at }, clock(at)),
      state,
      detail,
      cancel,
      retry,
      !isNote && copy,
    ),
  );

  /** @param {Entry} entry */
  function update(entry) {
    set(element, { "data-state": entry.state });
    setText(state, entry.state ?? "");
    setText(detail, printable(DETAILS[entry.detail ?? ""] ?? entry.detail ?? ""));
    cancel.hidden = entry.state !== "queued";
    retry.hidden = entry.state !== "failed";
    const calls = entry.tools ?? [];
    tools.hidden = calls.length === 0;
    if (calls.length > Math.max(0, tools.children.length - 1)) {
      tools.replaceChildren(
        h("summary", {}, counted(calls.length, "tool call")),
        ...calls.map((it) => h("p", {}, printable(it))),
      );
    }
  }
  update(first);
  return { ...first, element, quote, update, mayChange: () => UNSETTLED.includes(element.dataset.state ?? "") };
}
