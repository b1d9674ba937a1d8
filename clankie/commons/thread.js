// A persona's thread: its entries, and the state of each message.

import { Failure, call, seatRoute } from "./api.js";
import { button, h, set } from "./dom.js";
import { createEntry } from "./entry.js";
import { takeSought } from "./search.js";
import { clock } from "./text.js";

/**
 * @typedef {import("./entry.js").Entry} Entry
 * @typedef {{entries: Entry[], more: boolean}} Page
 * @typedef {ReturnType<typeof import("./dialogs.js").createRefusal>} Refusal
 */

/** So many of the last entries are read again at each change, since a settled one's detail may change. */
const RECHECKED = 10;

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
  const line = h("li", { class: "new-since" });
  /** The newest entry, while there is news that has not been in sight. */
  let unseen = 0;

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
  const page = (query) => call("GET", seatRoute(name, `/thread?markdown=true&tools=true&${query}`));

  /** Puts an answer straight after its own message, where that is shown. @param {(typeof shown)[number]} view */
  function place(view) {
    const { replyTo } = view;
    const others = replyTo ? shown.filter((it) => it.id < view.id) : [];
    const message = others.find((it) => it.messageId === replyTo);
    if (message) view.quote.hidden = true;
    if (message) (others.findLast((it) => it.replyTo === replyTo) ?? message).element.after(view.element);
    else list.append(view.element);
  }

  /** @param {Entry[]} entries */
  function merge(entries) {
    const [known, opening] = [shown.at(-1)?.id ?? 0, shown.length === 0];
    for (const entry of entries) {
      if (entry.id <= known) shown.findLast((it) => it.id === entry.id)?.update(entry);
      else place(shown[shown.push(createEntry(name, entry, refusal)) - 1]);
    }
    const news = shown.find((it) => it.id > known && it.unread);
    if (!news) return;
    if (opening || (document.hidden && unseen === 0)) {
      line.textContent = `New since ${clock(news.at)}`;
      news.element.before(line);
    }
    unseen = shown[shown.length - 1].id;
    markRead();
    if (atEnd) toStartOf(news.element.previousElementSibling === line ? line : news.element);
  }

  /** Shows the end, unless that would hide the start of this. @param {HTMLElement} first */
  function toStartOf(first) {
    toEnd();
    const hidden = element.getBoundingClientRect().top + 8 - first.getBoundingClientRect().top;
    if (hidden <= 0) return;
    element.scrollTop -= hidden;
    atEnd = false;
  }

  /** News in a tab that is out of sight stays news. */
  function markRead() {
    if (document.hidden || unseen === 0) return;
    call("POST", seatRoute(name, "/read"), { upTo: unseen }).catch(() => {});
    unseen = 0;
  }
  document.addEventListener("visibilitychange", markRead);

  function close() {
    sizes.disconnect();
    document.removeEventListener("visibilitychange", markRead);
  }

  async function readEarlier() {
    const before = shown[0].id;
    const { entries, more } = await page(`before=${before}`);
    if (shown[0].id !== before) return;
    const views = entries.map((entry) => createEntry(name, entry, refusal));
    const fromEnd = element.scrollHeight - element.scrollTop;
    shown.unshift(...views);
    set(list, { "aria-live": "off" });
    const marked = line.nextElementSibling;
    shown.forEach(place);
    marked?.before(line);
    earlier.hidden = !more;
    element.scrollTop = element.scrollHeight - fromEnd;
  }

  /** @param {number | undefined} id */
  async function seek(id) {
    if (id === undefined) return;
    while (!earlier.hidden && id < shown[0].id && element.isConnected) await readEarlier();
    const found = shown.find((it) => it.id === id)?.element;
    found?.classList.add("found");
    if (found) toStartOf(found);
  }

  async function readNews() {
    if (shown.length === 0) {
      const { entries, more } = await page("");
      earlier.hidden = !more;
      merge(entries);
      return seek(takeSought());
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
  return { element, update, toEnd, close };
}
