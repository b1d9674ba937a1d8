// Modal forms, and how a refusal shows.

import { Failure } from "./api.js";
import { button, h } from "./dom.js";
import { onChange } from "./fleet.js";
import { printable, sentence } from "./text.js";

/** The service puts commands in backticks. @param {string} text */
export function withCommands(text) {
  return printable(text)
    .split("`")
    .map((part, index) => (index % 2 ? h("code", {}, part) : part));
}

/** A place for a refusal's reason and fix. */
export function createRefusal() {
  const element = h("div", { class: "refusal", role: "alert" });
  const clear = () => element.replaceChildren();

  /** @param {unknown} failure */
  function show(failure) {
    if (!(failure instanceof Failure)) throw failure;
    element.dataset.reason = failure.reason;
    element.replaceChildren(
      h("strong", {}, ...withCommands(failure.message)),
      h("p", {}, ...withCommands(sentence(failure.fix))),
      h("small", {}, failure.reason),
    );
  }

  /** Does something, and says whether it worked. @param {() => Promise<unknown>} action */
  async function attempt(action) {
    clear();
    return action().then(
      () => true,
      (failure) => (show(failure), false),
    );
  }
  return { element, show, clear, attempt };
}

/** The service is back, so nothing should still say that it does not answer. */
export function clearUnreachable() {
  for (const box of document.querySelectorAll(".refusal[data-reason=service_unreachable]")) box.replaceChildren();
}

/** @param {string} label @param {HTMLElement} control @param {string} [help] */
export function field(label, control, help) {
  return h("label", { class: "field" }, h("span", {}, label), control, help && h("small", {}, help));
}

/**
 * Opens a form that closes when `submit` works. When it is refused, what was typed stays.
 * @param {object} form
 * @param {string} form.title
 * @param {Element} [form.picture]
 * @param {Element[]} form.body
 * @param {string} form.action
 * @param {(key: string) => Promise<unknown>} form.submit The key is the same for the same input, so a repeat is safe.
 * @param {() => void} [form.follow] Called at each change of the fleet.
 */
export function openForm({ title, picture, body, action, submit, follow }) {
  const refusal = createRefusal();
  const go = h("button", { class: "primary" }, action);
  const cancel = button("Cancel", () => dialog.close());
  const heading = h("header", {}, picture, h("h2", {}, title));
  const form = h("form", { autocomplete: "off" }, heading, ...body, refusal.element, h("footer", {}, cancel, go));
  const dialog = h("dialog", { "aria-label": title }, form);
  let key = crypto.randomUUID();

  form.addEventListener("input", () => (key = crypto.randomUUID()));
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    // The service finishes what it has begun.
    cancel.textContent = "Hide";
    const worked = await refusal.attempt(() => submit(key).catch(forgetKey));
    form.ariaBusy = null;
    cancel.textContent = "Cancel";
    if (worked) return (following.abort(), dialog.close());
    if (!dialog.open) open();
  });
  const following = new AbortController();
  dialog.addEventListener("close", () => {
    dialog.remove();
    if (!form.ariaBusy) following.abort();
  });
  if (follow) onChange(() => form.ariaBusy || follow(), following.signal);

  /** Trying again after a refusal is a new request; after a lost reply it is the same. @param {Failure} failure */
  function forgetKey(failure) {
    if (failure.reason !== "service_unreachable") key = crypto.randomUUID();
    throw failure;
  }

  function open() {
    document.body.append(dialog);
    dialog.showModal();
  }
  open();
  return { form, go, refusal, close: () => dialog.close() };
}
