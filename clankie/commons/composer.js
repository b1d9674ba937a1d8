// Writing a message. A draft outlives snapshots, other threads, restarts and reloads.

import { call, seatRoute } from "./api.js";
import { h, set, setText } from "./dom.js";

/** @param {string} name @param {import("./thread.js").Refusal} refusal @param {() => void} onSent */
export function createComposer(name, refusal, onSent) {
  const slot = `clankie.1.draft.${name}`;
  const input = h("textarea", { rows: 1, "aria-label": `Message to ${name}`, placeholder: `Message ${name}` });
  const send = h("button", { class: "primary" }, "Send");
  const element = h("form", { class: "composer" }, input, send);
  /** The key stays with the text, so sending again after a lost reply delivers it once. @type {{text: string, key: string}} */
  let draft = JSON.parse(sessionStorage.getItem(slot) ?? '{"text": "", "key": ""}');
  let queue = false;
  input.value = draft.text;

  function save() {
    draft = { text: input.value, key: crypto.randomUUID() };
    if (draft.text) sessionStorage.setItem(slot, JSON.stringify(draft));
    else sessionStorage.removeItem(slot);
  }

  input.addEventListener("input", save);
  input.addEventListener("keydown", (event) => {
    // A phone's keyboard has no Shift+Enter.
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || matchMedia("(pointer: coarse)").matches) return;
    event.preventDefault();
    element.requestSubmit();
  });
  element.addEventListener("submit", async (event) => {
    event.preventDefault();
    const { text, key } = draft;
    if (!text.trim() || element.ariaBusy) return;
    element.ariaBusy = "true";
    const sent = await refusal.attempt(() =>
      call("POST", seatRoute(name, "/messages"), { text, key, queue, atOnce: true, inPerson: true }),
    );
    element.ariaBusy = null;
    if (!sent) return;
    // What was typed meanwhile is the next draft.
    if (input.value.startsWith(text)) input.value = input.value.slice(text.length);
    if (element.isConnected) save();
    else if (sessionStorage.getItem(slot)?.includes(key)) sessionStorage.removeItem(slot);
    onSent();
  });

  /** @param {import("./fleet.js").Member} member */
  function update({ status, standing }) {
    queue = status === "blocked" || standing === "lost" || standing === "away";
    setText(send, queue ? "Queue" : "Send");
    set(send, { title: queue ? `Hold it until ${name} can take it` : "Enter sends; Shift+Enter starts a line" });
  }
  return { element, input, update };
}
