// Finding words in all threads. The hits follow the personas that the same words have matched.

import { Failure, call } from "./api.js";
import { byId, h } from "./dom.js";
import { choose } from "./fleet.js";
import { clock, printable } from "./text.js";

/** @typedef {{name: string, entryId: number, text: string, at: string}} Hit */

/** The entry that the next thread should open at. @type {number | undefined} */
let sought;

export function takeSought() {
  const id = sought;
  sought = undefined;
  return id;
}

/** @param {Hit} hit */
function createHit({ name, entryId, text, at }) {
  const head = h("span", {}, h("b", {}, printable(name)), " ", h("time", { class: "when" }, clock(at)));
  const element = h("button", { type: "button", class: "hit" }, head, h("span", { class: "words" }, printable(text)));
  element.addEventListener("click", () => ((sought = entryId), choose(name)));
  return h("li", {}, element);
}

export function watchSearch() {
  const input = /** @type {HTMLInputElement} */ (byId("filter"));
  let asking = false;

  /** One request at a time, so that a slow one holds up no more than itself. */
  async function search() {
    if (asking) return;
    const text = input.value.trim();
    asking = true;
    const found = text
      ? await call("GET", `/v1/search?text=${encodeURIComponent(text)}`).catch((it) => it)
      : { results: [] };
    asking = false;
    const hits = found instanceof Failure ? [h("li", { class: "when" }, found.message)] : found.results.map(createHit);
    byId("hits").replaceChildren(...hits);
    if (input.value.trim() !== text) search();
  }
  input.addEventListener("input", search);
}
