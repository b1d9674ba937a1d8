// Hiring into a district.

import { call } from "./api.js";
import { field, openForm } from "./dialogs.js";
import { districtPicker, districts } from "./districts.js";
import { announce, button, h, set } from "./dom.js";
import { reveal } from "./figure.js";
import { fleet } from "./fleet.js";
import { resume } from "./resume.js";
import { robot } from "./robot.js";

const BRIEF = "clankie.1.brief";

/** @param {string} [directory] */
export function hire(directory = districts()[0] ?? "") {
  const name = h("input", {
    name: "name",
    required: true,
    placeholder: "ada",
    autocapitalize: "off",
    spellcheck: "false",
  });
  const harness = h(
    "select",
    { name: "harness" },
    h("option", { value: "claude" }, "Claude Code"),
    h("option", { value: "codex" }, "Codex"),
  );
  const model = h("input", { name: "model", placeholder: "Its default", autocapitalize: "off", spellcheck: "false" });
  const brief = h("textarea", { name: "brief", rows: 3, placeholder: "Its first message, if any" });
  const district = districtPicker("District", districts(), directory);
  const picture = h("span", { class: "stand" }, robot("ada", "idle"));
  name.addEventListener("input", () => picture.replaceChildren(robot(name.value.trim() || "ada", "idle")));

  brief.value = sessionStorage.getItem(BRIEF) ?? "";
  brief.addEventListener("input", () => sessionStorage.setItem(BRIEF, brief.value));

  const agreed = h("input", { type: "checkbox", name: "replace" });
  const lost = h(
    "div",
    { class: "warning", hidden: true },
    h("p", {}, "An agent of this name lost its seat. A new hire replaces its conversation; Resume brings it back."),
    button("Resume", async () => (await refusal.attempt(() => resume(name.value.trim()))) && close()),
    h("label", { class: "check" }, agreed, "Hire afresh, and lose that conversation"),
  );
  function follow() {
    lost.hidden = fleet.members.get(name.value.trim())?.standing !== "lost";
    set(agreed, { required: !lost.hidden });
  }
  name.addEventListener("input", follow);

  const { refusal, close } = openForm({
    title: "Hire an agent",
    picture,
    body: [
      field("Name", name),
      lost,
      ...district.fields,
      h("div", { class: "pair" }, field("Harness", harness), field("Model", model)),
      field("Brief", brief),
    ],
    action: "Hire",
    follow,
    async submit(key) {
      const { seat } = await call("POST", "/v1/fleet/seats", {
        name: name.value.trim(),
        harness: harness.value,
        workingDirectory: district.value(),
        model: model.value.trim() || undefined,
        brief: brief.value.trim() ? brief.value : undefined,
        key,
      });
      sessionStorage.removeItem(BRIEF);
      announce(`Hired ${seat.name}`);
      reveal(seat.name, seat.workingDirectory);
    },
  });
}
