// Text in a terminal's type, with the lines that a diff adds and removes in colour.

import { h } from "./dom.js";
import { printable } from "./text.js";

/** @type {Record<string, string>} */
const CHANGES = { "+": "added", "-": "removed" };

/** @param {string} text */
export function diff(text) {
  const element = h("pre", { class: "diff" });
  for (const line of printable(text).split("\n")) element.append(h("span", { class: CHANGES[line[0]] }, `${line}\n`));
  return element;
}
