// Seating a persona again, with its conversation: where it was, or else in another directory.

import { Failure, call, seatRoute } from "./api.js";
import { openForm } from "./dialogs.js";
import { districtPicker, districts } from "./districts.js";
import { h } from "./dom.js";
import { reveal } from "./figure.js";
import { fleet } from "./fleet.js";
import { printable, tilde } from "./text.js";

/** @param {string} name @param {boolean} carryOn @param {string} [workingDirectory] */
async function seat(name, carryOn, workingDirectory) {
  const { seat } = await call("POST", seatRoute(name, "/resume"), { workingDirectory, continue: carryOn });
  reveal(seat);
}

/** @param {string} name */
export async function resume(name) {
  const cutOff = fleet.members.get(name)?.cutOff;
  if (!cutOff) return resumeSomewhere(name, false);
  const carryOn = h("input", { type: "checkbox", name: "continue", checked: true });
  openForm({
    title: `Resume ${name}?`,
    body: [
      h("p", { class: "warning" }, "Its turn was cut off: ", h("q", {}, printable(cutOff.text))),
      h("label", { class: "check" }, carryOn, "Carry that on, before its queue"),
    ],
    action: "Resume",
    submit: () => resumeSomewhere(name, carryOn.checked),
  });
}

/** @param {string} name @param {boolean} carryOn */
async function resumeSomewhere(name, carryOn) {
  try {
    await seat(name, carryOn);
  } catch (failure) {
    if (!(failure instanceof Failure && failure.reason === "unknown_directory")) throw failure;
    const gone = fleet.members.get(name)?.workingDirectory ?? "";
    const others = districts().filter((it) => it !== gone);
    const district = districtPicker("District", others, others[0] ?? "");
    openForm({
      title: `Resume ${name} elsewhere?`,
      body: [h("p", {}, `${tilde(gone)} is gone. ${name} keeps its conversation and its queue.`), ...district.fields],
      action: "Resume",
      submit: () => seat(name, carryOn, district.value()),
    });
  }
}
