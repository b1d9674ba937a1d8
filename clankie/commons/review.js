// Reading what an agent has changed, and commenting on a line of it.

import { call, seatRoute } from "./api.js";
import { createRefusal } from "./dialogs.js";
import { announce, around, button, h } from "./dom.js";
import { counted, printable } from "./text.js";

/** @typedef {{kind: "file" | "note" | "kept" | "added" | "removed", text: string, place: string}} Line */

/** More would take seconds to lay out, so they come on request. */
const BATCH = 3000;

/** @param {string} name @param {Line} line @param {HTMLElement} row */
function createComment(name, { kind, text, place }, row) {
  const input = h("textarea", {
    rows: 2,
    required: true,
    "aria-label": `Comment on ${printable(place)}`,
    placeholder: `Tell ${name} about ${printable(place)}`,
  });
  const [refusal, key] = [createRefusal(), crypto.randomUUID()];
  const discard = button("Discard", () => (form.remove(), row.focus()));
  const form = h(
    "form",
    { class: "comment" },
    input,
    refusal.element,
    h("footer", {}, discard, h("button", { class: "primary" }, "Send comment")),
  );
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const quote = kind === "file" || kind === "note" ? "" : `> ${printable(text)}\n`;
    const message = {
      text: `About ${printable(place)}:\n${quote}${input.value}`,
      key,
      queue: true,
      atOnce: true,
      inPerson: true,
    };
    if (!(await refusal.attempt(() => call("POST", seatRoute(name, "/messages"), message)))) return;
    form.replaceWith(h("p", { class: "comment" }, h("b", {}, `To ${name}: `), printable(input.value)));
    announce(`Your comment is in ${name}'s thread`);
    row.focus();
  });
  row.after(form);
  input.focus();
}

/** @param {string} name */
export async function review(name) {
  /** @type {{branch: string, base: string, files: unknown[], truncated: boolean, lines?: Line[]}} */
  const { branch, base, files, truncated, lines = [] } = await call("GET", seatRoute(name, "/diff?lines=true"));
  const body = h("div", { class: "lines" });
  let shown = 0;
  const more = button("Show more", showMore);
  function showMore() {
    for (const { kind, text, place } of lines.slice(shown, shown + BATCH)) {
      body.append(
        h(
          "button",
          { type: "button", class: `line ${kind}`, title: printable(place), "data-at": shown++ },
          printable(text),
        ),
      );
    }
    more.hidden = shown >= lines.length;
  }
  showMore();
  body.addEventListener("click", ({ target }) => {
    const row = around(target, ".line");
    if (row && !row.nextElementSibling?.matches("form") && getSelection()?.isCollapsed)
      createComment(name, lines[Number(row.dataset.at)], row);
  });
  const about = `${counted(files.length, "file")} on ${branch} since ${base}${truncated ? ", cut short" : ""}.`;
  const dialog = /** @type {HTMLDialogElement} */ (
    h(
      "dialog",
      { class: "review", "aria-label": `${name}'s changes` },
      h(
        "header",
        {},
        h("h2", {}, `${name}'s changes`),
        button("Done", () => dialog.close()),
      ),
      h("p", {}, printable(about), lines.length > 0 && " Choose a line to comment on it."),
      body,
      more,
    )
  );
  // Esc does not throw away a comment that is being written.
  dialog.addEventListener("cancel", (event) => body.querySelector("textarea:valid") && event.preventDefault());
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
}
