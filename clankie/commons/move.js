// Moving a seat, from a drag or from the keyboard. The figure itself follows only the snapshot.

import { Failure, call, seatRoute } from "./api.js";
import { openForm } from "./dialogs.js";
import { districtPicker, districts } from "./districts.js";
import { announce, h } from "./dom.js";
import { fleet } from "./fleet.js";
import { robot } from "./robot.js";
import { tilde } from "./text.js";

/** @param {string} name @param {string} [directory] The empty string asks for a path. */
export function move(name, directory) {
  const member = fleet.members.get(name);
  if (!member) return;
  const route = seatRoute(name, "/move");
  const others = districts().filter((it) => it !== member.workingDirectory);
  const district = districtPicker(`From ${tilde(member.workingDirectory)} to`, others, directory ?? others[0] ?? "");
  const recap = h("input", { type: "checkbox", name: "recap" });
  const busy = member.status === "working" || member.status === "blocked";
  const warning = h(
    "p",
    { class: "warning" },
    `A move restarts ${member.harness}, which will `,
    h("strong", {}, "forget its conversation"),
    `. ${busy ? "The turn that it is in will be interrupted. " : ""}Its thread and its queue go with it.`,
  );
  const { go, refusal } = openForm({
    title: `Move ${name}?`,
    picture: h("span", { class: "stand" }, robot(name, "hauling")),
    body: [...district.fields, warning, h("label", { class: "check" }, recap, "Brief it from its thread")],
    action: "Move",
    async submit(key) {
      const workingDirectory = district.value();
      await call("POST", route, { workingDirectory, confirmed: true, recap: recap.checked, key });
      announce(`Moved ${name} to ${tilde(workingDirectory)}`);
    },
  });

  /** An unconfirmed move is only checked, so a refusal shows before the owner is asked to agree. */
  async function check() {
    const workingDirectory = district.select.value;
    refusal.clear();
    go.disabled = false;
    if (!workingDirectory) return;
    const failure = await call("POST", route, { workingDirectory }).catch((it) => it);
    const refused = failure instanceof Failure && failure.reason !== "confirmation_required";
    if (refused && district.select.value === workingDirectory) {
      refusal.show(failure);
      go.disabled = failure.reason !== "service_unreachable";
    }
  }
  district.select.addEventListener("change", check);
  if (directory === "") district.input.focus();
  check();
}
