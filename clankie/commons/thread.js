// A persona's thread: its entries, and the state of each message.

import { Failure, call, seatRoute } from "./api.js";
import { button, h, set, setText } from "./dom.js";
import { markdown } from "./markdown.js";
import { clock, printable } from "./text.js";

/**
 * @typedef {{id: number, role: string, text: string, at: string, from?: string, messageId?: string, state?: string, detail?: string}} Entry
 * @typedef {{entries: Entry[], more: boolean}} Page
 * @typedef {ReturnType<typeof import("./dialogs.js").createRefusal>} Refusal
 */

const UNSETTLED = ["queued", "sent", "delivered", "uncertain"];
/** So many of the last entries are read again at each change, since a settled one's detail may change. */
const RECHECKED = 10;

/** @type {Record<string, string>} */
const DETAILS = { draft: "until its input box is free", dialog: "until its dialog is answered" };

/** @param {string} name @param {Entry} first @param {Refusal} refusal */
function createEntry(name, first, refusal) {
  const { id, role, text, at, from, messageId } = first;
  const speaker = printable(from ?? { operator: "You", agent: name }[role] ?? "Clankie");
  const [state, detail] = [h("span", { class: "state" }), h("span", { class: "detail" })];
  const cancel = button("Cancel", () => refusal.attempt(() => call("DELETE", `/v1/fleet/messages/${messageId}`)), {
    class: "quiet",
  });
  const isNote = role === "system" && !messageId;
  const element = h(
    "li",
    { class: `entry ${isNote ? "note" : role}` },
    isNote ? h("span", {}, printable(text)) : markdown(text),
    h("footer", {}, !isNote && h("b", {}, speaker), h("time", { datetime: at }, clock(at)), state, detail, cancel),
  );

  /** @param {Entry} entry */
  function update(entry) {
    set(element, { "data-state": entry.state });
    setText(state, entry.state ?? "");
    setText(detail, printable(DETAILS[entry.detail ?? ""] ?? entry.detail ?? ""));
    cancel.hidden = entry.state !== "queued";
  }
  update(first);
  return { id, element, update, mayChange: () => UNSETTLED.includes(element.dataset.state ?? "") };
}

/** @param {string} name @param {Refusal} refusal */
export function createThread(name, refusal) {
  /** Oldest first. @type {ReturnType<typeof createEntry>[]} */
  const shown = [];
  const list = h("ol", { "aria-live": "off" });
  const earlier = button("Show earlier", () => refusal.attempt(readEarlier), { class: "earlier", hidden: true });
  const element = h(
    "div",
    { class: "entries", role: "log", tabindex: 0, "aria-label": `Thread of ${name}` },
    earlier,
    list,
  );
  let [wanted, read, reading] = [0, 0, false];

  // The end stays in view as entries come and the composer grows, unless the owner has scrolled away.
  let [atEnd, lastTop] = [true, 0];
  element.addEventListener("scroll", () => {
    const near = element.scrollHeight - element.scrollTop - element.clientHeight < 24;
    atEnd = near || (atEnd && element.scrollTop >= lastTop);
    lastTop = element.scrollTop;
  });
  const sizes = new ResizeObserver(() => atEnd && toEnd());
  sizes.observe(element);
  sizes.observe(list);

  function toEnd() {
    atEnd = true;
    element.scrollTop = element.scrollHeight;
  }

  /** @param {string} query @returns {Promise<Page>} */
  const page = (query) => call("GET", seatRoute(name, `/thread?${query}`));

  /** @param {Entry[]} entries */
  function merge(entries) {
    for (const entry of entries) {
      if (entry.id <= (shown.at(-1)?.id ?? 0)) shown.findLast((it) => it.id === entry.id)?.update(entry);
      else {
        const view = createEntry(name, entry, refusal);
        shown.push(view);
        list.append(view.element);
      }
    }
  }

  async function readEarlier() {
    const before = shown[0].id;
    const { entries, more } = await page(`before=${before}`);
    if (shown[0].id !== before) return;
    const views = entries.map((entry) => createEntry(name, entry, refusal));
    const fromEnd = element.scrollHeight - element.scrollTop;
    shown.unshift(...views);
    set(list, { "aria-live": "off" });
    list.prepend(...views.map((it) => it.element));
    earlier.hidden = !more;
    element.scrollTop = element.scrollHeight - fromEnd;
  }

  async function readNews() {
    if (shown.length === 0) {
      const { entries, more } = await page("");
      earlier.hidden = !more;
      return merge(entries);
    }
    set(list, { "aria-live": "polite" });
    const oldest = shown.find((it, index) => it.mayChange() || index >= shown.length - RECHECKED) ?? shown[0];
    for (let after = oldest.id - 1; ;) {
      const { entries, more } = await page(`after=${after}&limit=1000`);
      merge(entries);
      if (!more) return;
      after = entries[entries.length - 1].id;
    }
  }

  /** Catches up with a revision. @param {number} revision */
  async function update(revision) {
    wanted = revision;
    if (reading) return;
    reading = true;
    try {
      while (read !== wanted) {
        const target = wanted;
        await readNews();
        read = target;
      }
    } catch (failure) {
      // The page already says when the service is away, and its next snapshot asks again.
      if (!(failure instanceof Failure && failure.reason === "service_unreachable")) refusal.show(failure);
    } finally {
      reading = false;
    }
  }
  return { element, update, toEnd, close: () => sizes.disconnect() };
}
