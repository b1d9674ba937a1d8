// An agent's questions as one form: options to pick or tick, and room for the owner's own words.

import { h } from "./dom.js";
import { printable } from "./text.js";

/** @typedef {{indexes: number[], text?: string}} Pick */

/** @param {import("./fleet.js").Question} asked @param {number} number */
function createQuestion({ question, multiSelect, options }, number) {
  const input = () => h("input", { type: multiSelect ? "checkbox" : "radio", name: `question-${number}` });
  const [boxes, own] = [options.map(input), input()];
  const words = h("textarea", { rows: 2, hidden: true, "aria-label": "Your own answer" });
  const labels = options.map(({ label, description, preview }, index) =>
    h(
      "label",
      { class: "option" },
      boxes[index],
      h("b", {}, printable(label)),
      description && h("small", {}, printable(description)),
      preview && h("pre", {}, printable(preview)),
    ),
  );
  const other = h("label", { class: "option" }, own, h("b", {}, "Type something."));
  const element = h("fieldset", {}, h("legend", {}, printable(question)), ...labels, other, words);
  element.addEventListener("change", ({ target }) => {
    words.hidden = !own.checked;
    if (target === own && own.checked) words.focus();
  });

  /** @returns {Pick} */
  const pick = () => ({
    indexes: boxes.flatMap((box, index) => (box.checked ? [index] : [])),
    text: own.checked && words.value.trim() ? words.value : undefined,
  });
  return { element, pick };
}

/** @param {import("./fleet.js").Question[]} questions @param {(picks: Pick[]) => void} answer */
export function createQuestions(questions, answer) {
  const views = questions.map(createQuestion);
  const submit = h("button", { class: "primary", disabled: true }, "Submit");
  const form = h("form", {}, ...views.map((it) => it.element), submit);
  const picks = () => views.map((it) => it.pick());
  form.addEventListener("input", () => (submit.disabled = picks().some((it) => !it.text && it.indexes.length === 0)));
  form.addEventListener("submit", (event) => (event.preventDefault(), answer(picks())));
  return form;
}
