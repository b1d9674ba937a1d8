// Dragging a figure to another district. A copy is carried; dropping it only asks for the move.

import { around, byId, h } from "./dom.js";
import { move } from "./move.js";
import { robot } from "./robot.js";

/** How far a pointer may wander in a click or a hold. */
const SLOP = 8;
/** A finger holds this long to lift a figure, so that a swipe still scrolls. */
const HOLD_MS = 280;
/** The room scrolls while a figure is carried this near its top or bottom. */
const MARGIN = 48;

export function watchDrags() {
  const room = byId("room");
  room.addEventListener("pointerdown", (event) => {
    const figure = around(event.target, ".figure");
    if (figure && event.isPrimary && event.button === 0) track(figure, event);
  });
  // Only a listener that was there before the touch began can stop it from scrolling.
  room.addEventListener("touchmove", (event) => room.classList.contains("carrying") && event.preventDefault(), {
    passive: false,
  });
}

/** @param {HTMLElement} figure @param {PointerEvent} start */
function track(figure, start) {
  const room = byId("room");
  const name = figure.dataset.name ?? "";
  const byFinger = start.pointerType === "touch";
  const carried = h("div", { class: "carried" });
  const tracking = new AbortController();
  const hold = byFinger ? setTimeout(lift, HOLD_MS) : undefined;
  let [x, y] = [start.clientX, start.clientY];
  /** @type {HTMLElement | null} */
  let target = null;

  function lift() {
    carried.append(robot(name, "hauling"));
    document.body.append(carried);
    room.classList.add("carrying");
    figure.classList.add("lifted");
    frame();
  }

  function frame() {
    if (!carried.isConnected) return;
    const { top, bottom } = room.getBoundingClientRect();
    room.scrollBy(0, (Math.max(0, y - bottom + MARGIN) - Math.max(0, top + MARGIN - y)) / 4);
    aim();
    requestAnimationFrame(frame);
  }

  function aim() {
    carried.style.translate = `${x}px ${y}px`;
    const under = around(document.elementFromPoint(x, y), ".district, #add-district");
    const next = under?.contains(figure) ? null : under;
    if (next === target) return;
    target?.classList.remove("target");
    next?.classList.add("target");
    target = next;
  }

  function end() {
    tracking.abort();
    clearTimeout(hold);
    if (carried.isConnected) swallowClick();
    carried.remove();
    room.classList.remove("carrying");
    figure.classList.remove("lifted");
    target?.classList.remove("target");
  }

  const options = { signal: tracking.signal, capture: true };
  /** @param {PointerEvent} event */
  function follow(event) {
    if (event.pointerId !== start.pointerId) return;
    [x, y] = [event.clientX, event.clientY];
    if (carried.isConnected) aim();
    else if (Math.hypot(x - start.clientX, y - start.clientY) > SLOP) (byFinger ? end : lift)();
  }
  /** @param {PointerEvent} event */
  function drop(event) {
    if (event.pointerId !== start.pointerId) return;
    end();
    if (target) move(name, target.dataset.path ?? "");
  }
  /** @param {KeyboardEvent} event */
  function escape(event) {
    if (event.key !== "Escape") return;
    event.stopPropagation();
    end();
  }
  addEventListener("pointermove", follow, options);
  addEventListener("pointerup", drop, options);
  addEventListener("pointercancel", end, options);
  addEventListener("keydown", escape, options);
  addEventListener("contextmenu", (event) => (byFinger ? event.preventDefault() : end()), options);
}

/** Letting go of a figure is not a click on it, nor on the form that opens under the pointer. */
function swallowClick() {
  const waiting = new AbortController();
  const options = { signal: waiting.signal, capture: true, once: true };
  /** @param {Event} event */
  function swallow(event) {
    event.preventDefault();
    event.stopPropagation();
  }
  addEventListener("click", swallow, options);
  for (const next of ["pointerdown", "keydown"]) addEventListener(next, () => waiting.abort(), options);
  // A screen reader clicks with neither.
  setTimeout(() => waiting.abort(), 1000);
}
