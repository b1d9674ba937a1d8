// Lines between figures: who hired whom, and who has just prompted whom.

import { around, arrange, box, byId, group, keep, path, prefersStill, set, svg } from "./dom.js";
import { figureOf } from "./figure.js";
import { fleet } from "./fleet.js";
import { tint } from "./look.js";

/** @typedef {(typeof fleet.edges)[number]} Edge */

/** An edge that is younger than this when it first shows is acted out. */
const FRESH_MS = 5000;

/** @type {Map<string, ReturnType<typeof createEdge>>} */
const drawn = new Map();

/** @param {Edge} edge */
function createEdge(edge) {
  const [line, arrow] = [path("wire", ""), path("arrow", "M-9-5 1 0-9 5z")];
  const element = svg("g", { class: `edge ${edge.kind}`, "data-from": edge.from, "data-to": edge.to }, line, arrow);
  tint(element, edge.from);
  let placed = false;

  function place() {
    const [from, to] = [anchor(edge.from), anchor(edge.to)];
    if (!from || !to) return;
    // A prompt is thrown from shoulder to shoulder. A hire's cable lies on the floor.
    const thrown = edge.kind === "prompt";
    const side = Math.sign(to.x - from.x);
    const height = thrown ? 0.3 : 0.93;
    const [x0, y0] = [from.x + (side || 1) * from.reach, from.top + from.height * height];
    const [x1, y1] = [to.x - (side || -1) * to.reach, to.top + to.height * height];
    const bow = Math.min(70, 8 + Math.hypot(x1 - x0, y1 - y0) / 5) * (thrown ? -1 : 0.5);
    const [cx, cy] = [(x0 + x1) / 2 + (side ? 0 : Math.abs(bow)), (y0 + y1) / 2 + bow];
    const d = `M${x0} ${y0}Q${cx} ${cy} ${x1} ${y1}`;
    set(line, { d });
    set(arrow, { transform: `translate(${x1} ${y1}) rotate(${(Math.atan2(y1 - cy, x1 - cx) * 180) / Math.PI})` });
    if (!placed && Date.now() - Date.parse(edge.at) < FRESH_MS) {
      element.classList.add("fresh");
      setTimeout(() => element.classList.remove("fresh"), FRESH_MS);
      if (thrown && !prefersStill.matches) throwLetter(element, d);
    }
    placed = true;
  }
  return { edge, element, place, isPlaced: () => placed };
}

/** @param {SVGElement} parent @param {string} d */
function throwLetter(parent, d) {
  const letter = group("letter", box("", -10, -7, 20, 14, 2), path("", "M-10-6 0 2 10-6"));
  letter.style.offsetPath = `path("${d}")`;
  parent.append(letter);
  letter.animate({ offsetDistance: ["0%", "100%"] }, { duration: 1100, easing: "ease-in-out" }).onfinish = () =>
    letter.remove();
}

/** Where a robot stands in the house, whatever animation it is in. @param {string} name */
function anchor(name) {
  const figure = figureOf(name);
  const stand = figure?.querySelector(".stand");
  if (!figure || !(stand instanceof HTMLElement) || !figure.offsetParent) return undefined;
  return {
    x: figure.offsetLeft + figure.offsetWidth / 2,
    top: figure.offsetTop + stand.offsetTop,
    height: stand.offsetHeight,
    reach: stand.offsetWidth * 0.33,
  };
}

/** @param {boolean} shifted Whether figures may have changed places. */
export function drawEdges(shifted) {
  const edges = new Map(fleet.edges.map((edge) => [JSON.stringify(edge), edge]));
  const views = keep(drawn, edges.keys(), (key) => createEdge(/** @type {Edge} */ (edges.get(key))));
  // Measure first: placing a line that is in the page would force a layout for the next.
  const due = views.filter((view) => shifted || !view.isPlaced());
  if (shifted) byId("edges").replaceChildren();
  due.forEach((view) => view.place());
  arrange(
    byId("edges"),
    views.map((view) => view.element),
  );
}

export function watchEdges() {
  new ResizeObserver(() => drawEdges(true)).observe(byId("districts"));
  for (const event of ["pointerover", "focusin"]) {
    byId("room").addEventListener(event, ({ target }) => {
      const name = around(target, ".figure")?.dataset.name;
      for (const { edge, element } of drawn.values())
        element.classList.toggle("lit", edge.from === name || edge.to === name);
    });
  }
}
