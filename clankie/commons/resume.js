// Seating a persona again, with its conversation: where it was, or else in another directory.

import { Failure, call, seatRoute } from "./api.js";
import { openForm } from "./dialogs.js";
import { districtPicker, districts } from "./districts.js";
import { h } from "./dom.js";
import { reveal } from "./figure.js";
import { fleet } from "./fleet.js";
import { tilde } from "./text.js";

/** @param {string} name @param {string} [workingDirectory] */
async function seat(name, workingDirectory) {
  const { seat } = await call("POST", seatRoute(name, "/resume"), { workingDirectory });
  reveal(name, seat.workingDirectory);
}

/** @param {string} name */
export async function resume(name) {
  try {
    await seat(name);
  } catch (failure) {
    if (!(failure instanceof Failure && failure.reason === "unknown_directory")) throw failure;
    const gone = fleet.members.get(name)?.workingDirectory ?? "";
    const others = districts().filter((it) => it !== gone);
    const district = districtPicker("District", others, others[0] ?? "");
    openForm({
      title: `Resume ${name} elsewhere?`,
      body: [h("p", {}, `${tilde(gone)} is gone. ${name} keeps its conversation and its queue.`), ...district.fields],
      action: "Resume",
      submit: () => seat(name, district.value()),
    });
  }
}
