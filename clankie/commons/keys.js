// The keyboard in the room. Each district is one Tab stop, and arrows go among the figures.

import { around, byId } from "./dom.js";
import { move } from "./move.js";

/** Leaves one of a district's figures in the Tab order. @param {HTMLElement[]} figures @param {HTMLElement} [stop] */
export function offerTabStop(figures, stop = figures.find((it) => it.getAttribute("tabindex") === "0") ?? figures[0]) {
  for (const figure of figures) figure.tabIndex = figure === stop ? 0 : -1;
}

/** @param {Element} within */
const figuresIn = (within) => /** @type {HTMLElement[]} */ ([...within.querySelectorAll(".figure")]);

/** The nearest figure in a row below (1) or above (-1). @param {HTMLElement} from @param {HTMLElement[]} all @param {number} way */
function across(from, all, way) {
  /** @param {HTMLElement} to */
  const distance = (to) => Math.hypot(to.offsetLeft - from.offsetLeft, to.offsetTop - from.offsetTop);
  const beyond = all.filter((to) => (to.offsetTop - from.offsetTop) * way > from.offsetHeight / 2);
  return beyond.sort((a, b) => distance(a) - distance(b))[0];
}

export function watchKeys() {
  const room = byId("room");
  room.addEventListener("focusin", ({ target }) => {
    const figure = around(target, ".figure");
    if (figure?.parentElement) offerTabStop(figuresIn(figure.parentElement), figure);
  });
  room.addEventListener("keydown", (event) => {
    const figure = around(event.target, ".figure");
    if (!figure || event.ctrlKey || event.metaKey || event.altKey) return;
    const all = figuresIn(room);
    /** @type {Record<string, () => void>} */
    const actions = {
      m: () => move(figure.dataset.name ?? ""),
      arrowleft: () => all[all.indexOf(figure) - 1]?.focus(),
      arrowright: () => all[all.indexOf(figure) + 1]?.focus(),
      arrowup: () => across(figure, all, -1)?.focus(),
      arrowdown: () => across(figure, all, 1)?.focus(),
      home: () => all[0].focus(),
      end: () => all.at(-1)?.focus(),
    };
    const action = actions[event.key.toLowerCase()];
    if (!action) return;
    event.preventDefault();
    action();
  });
}
