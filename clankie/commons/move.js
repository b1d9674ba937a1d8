// Moving a seat, from a drag or from the keyboard. The figure itself follows only the snapshot.

import { Failure, call, seatRoute } from "./api.js";
import { field, openForm } from "./dialogs.js";
import { districtPicker, districts } from "./districts.js";
import { announce, h, ifChanged, setText } from "./dom.js";
import { reveal } from "./figure.js";
import { fleet } from "./fleet.js";
import { robot } from "./robot.js";
import { tilde } from "./text.js";

/** @param {string} name @param {string} [directory] The empty string asks for a path. */
export function move(name, directory) {
  const member = fleet.members.get(name);
  if (!member) return;
  const route = seatRoute(name, "/move");
  const others = districts().filter((it) => it !== member.workingDirectory);
  const district = districtPicker("", others, directory ?? others[0] ?? "");
  /** A bare path would be one on its own machine. */
  const chosen = () => district.select.value.replace(/^\//, "local:/");
  const memory = h(
    "select",
    { name: "memory" },
    h("option", { value: "keep" }, "Keep it"),
    h("option", { value: "recap" }, "Start afresh, briefed from its thread"),
    h("option", { value: "forget" }, "Start afresh, and forget it"),
  );
  const interruption = h("strong", { hidden: true }, "The turn that it is in will be interrupted. ");
  const warning = h(
    "p",
    { class: "warning" },
    `A move restarts ${member.harness}. `,
    interruption,
    "Its thread and queue are kept.",
  );
  const { go, refusal } = openForm({
    title: `Move ${name}?`,
    picture: h("span", { class: "stand" }, robot(name, "hauling")),
    body: [...district.fields, warning, field("Its conversation", memory)],
    action: "Move",
    follow,
    async submit(key) {
      const request = {
        workingDirectory: chosen() || district.value(),
        elsewhere: true,
        confirmed: true,
        keepConversation: memory.value === "keep",
        recap: memory.value === "recap",
        key,
      };
      const { seat } = await call("POST", route, request);
      announce(`Moved ${name} to ${tilde(seat.workingDirectory)}`);
      reveal(seat);
    },
  });

  /** An unconfirmed move is only checked, so a refusal shows before the owner is asked to agree. */
  async function check() {
    const workingDirectory = chosen();
    refusal.clear();
    go.disabled = false;
    if (!workingDirectory) return;
    const failure = await call("POST", route, { workingDirectory, elsewhere: true }).catch((it) => it);
    const refused = failure instanceof Failure && failure.reason !== "confirmation_required";
    if (refused && chosen() === workingDirectory) {
      refusal.show(failure);
      go.disabled = failure.reason !== "service_unreachable";
    }
  }
  const checkFrom = ifChanged(/** @type {(...where: unknown[]) => void} */ (check));

  function follow() {
    const { status, standing, workingDirectory = "" } = fleet.members.get(name) ?? {};
    interruption.hidden = status !== "working" && status !== "blocked";
    setText(district.caption, `From ${tilde(workingDirectory)} to`);
    checkFrom(workingDirectory, standing);
  }

  district.select.addEventListener("change", check);
  if (directory === "") district.input.focus();
  follow();
}
