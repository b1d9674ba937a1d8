// Hiring into a district.

import { call } from "./api.js";
import { field, openForm } from "./dialogs.js";
import { districtPicker, districts } from "./districts.js";
import { announce, h } from "./dom.js";
import { robot } from "./robot.js";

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

  openForm({
    title: "Hire an agent",
    picture,
    body: [
      field("Name", name),
      ...district.fields,
      h("div", { class: "pair" }, field("Harness", harness), field("Model", model)),
      field("Brief", brief),
    ],
    action: "Hire",
    async submit(key) {
      const { seat } = await call("POST", "/v1/fleet/seats", {
        name: name.value.trim(),
        harness: harness.value,
        workingDirectory: district.value(),
        model: model.value.trim() || undefined,
        brief: brief.value.trim() ? brief.value : undefined,
        key,
      });
      announce(`Hired ${seat.name}`);
    },
  });
}
