// What a blocked seat asks, and the owner's answer to it.

import { call, seatRoute } from "./api.js";
import { withCommands } from "./dialogs.js";
import { button, h } from "./dom.js";
import { printable } from "./text.js";

/** A new dialog takes no answer for this long, so that a click meant for the last one misses. */
const ARMING_MS = 700;

/** @param {string} name @param {import("./thread.js").Refusal} refusal */
export function createAsking(name, refusal) {
  const element = h("section", { class: "asking", "aria-label": `${name} needs you`, hidden: true });
  /** The fingerprint of the dialog on show, or else why the seat needs the owner. */
  let showing = "";

  /** @param {import("./fleet.js").Dialog} dialog */
  function card({ question, text, choices, fingerprint }) {
    const buttons = h("fieldset", { disabled: true, "aria-label": "Your answer" });
    const arm = () => setTimeout(() => (buttons.disabled = false), ARMING_MS);
    /** @param {number} [choice] */
    async function answer(choice) {
      buttons.disabled = true;
      await refusal.attempt(() => call("POST", seatRoute(name, "/answer"), { fingerprint, choice }));
      // The same question may be asked twice running.
      arm();
    }
    buttons.append(
      ...choices.map(({ label }, index) => button(printable(label), () => answer(index))),
      button("Dismiss", () => answer(), { class: "quiet", title: `Press Esc in ${name}'s terminal` }),
    );
    arm();
    return [h("h3", {}, printable(question)), h("pre", { tabindex: 0 }, unframed(text)), buttons];
  }

  /** @param {import("./fleet.js").Member} member */
  function update({ seat, needsOwner }) {
    const now = seat?.dialog?.fingerprint ?? (needsOwner ? String(seat?.attention?.kind) : "");
    if (now === showing) return;
    showing = now;
    element.hidden = !now;
    const elsewhere = h(
      "p",
      {},
      ...withCommands(`${seat?.attention?.detail}. See to it in \`clankie-herdr ${name}\`.`),
    );
    element.replaceChildren(...(seat?.dialog ? card(seat.dialog) : [elsewhere]));
  }
  return { element, update };
}

/** A dialog without the rules that the terminal draws across it. @param {string} text */
function unframed(text) {
  const lines = printable(text)
    .split("\n")
    .map((line) => line.trimEnd());
  return lines.filter((line) => !/^[─╌▔]{20,}$/.test(line)).join("\n");
}
