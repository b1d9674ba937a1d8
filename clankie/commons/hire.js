// Hiring into a district.

import { call } from "./api.js";
import { field, openForm } from "./dialogs.js";
import { districtPicker, districts } from "./districts.js";
import { announce, button, h, set } from "./dom.js";
import { reveal } from "./figure.js";
import { fleet, present } from "./fleet.js";
import { resume } from "./resume.js";
import { robot } from "./robot.js";
import { printable } from "./text.js";

const BRIEF = "clankie.1.brief";

/** @param {string} name @param {string} placeholder */
const word = (name, placeholder) => h("input", { name, placeholder, autocapitalize: "off", spellcheck: "false" });

/** Shows what a worktree's set-up prints, until the hire is over. @param {HTMLElement} output @param {string} key @param {Promise<unknown>} hiring */
async function showSetup(output, key, hiring) {
  const ended = hiring.then(
    () => true,
    () => true,
  );
  output.textContent = "";
  for (let [over, from] = [false, 0]; !over;) {
    over = await Promise.race([ended, new Promise((resolve) => setTimeout(resolve, 200, false))]);
    const { text } = await call("GET", `/v1/setup?key=${key}&from=${from}`).catch(() => ({ text: "" }));
    from += new Blob([text]).size;
    output.append(printable(text));
    output.scrollTop = output.scrollHeight;
  }
}

/** @param {string} [directory] */
export function hire(directory = districts()[0] ?? "") {
  const name = word("name", "ada");
  name.required = true;
  const [harness, profile] = ["harness", "profile"].map((name) =>
    h("select", { name }, h("option", { value: "" }, "Default")),
  );
  const from = h("select", { name: "from" }, h("option", { value: "" }, "A new conversation"));
  for (const it of present()) from.append(h("option", { value: it.name }, `A copy of ${it.name}'s`));
  const model = word("model", "Its default");
  const [worktree, base] = [word("worktree", "A branch, if any"), word("base", "HEAD")];
  const setup = h("pre", { class: "setup", "aria-label": "The set-up's output" });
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
      h("div", { class: "pair" }, field("Worktree", worktree), field("Base", base)),
      h("div", { class: "pair" }, field("Profile", profile), field("Start with", from)),
      field("Brief", brief),
      setup,
    ],
    action: "Hire",
    follow,
    async submit(key) {
      const given = [harness, model, worktree, base, profile, from].filter((it) => it.value.trim());
      const hiring = call("POST", "/v1/fleet/seats", {
        ...Object.fromEntries(given.map((it) => [it.name, it.value.trim()])),
        name: name.value.trim(),
        workingDirectory: district.value(),
        brief: brief.value.trim() ? brief.value : undefined,
        key,
      });
      if (given.includes(worktree)) showSetup(setup, key, hiring);
      const { seat, notes = [] } = await hiring;
      sessionStorage.removeItem(BRIEF);
      announce([`Hired ${seat.name}`, ...notes].join(". "));
      reveal(seat);
    },
  });
  refusal.attempt(async () => {
    const { harnesses, profiles } = await call("GET", "/v1/hiring");
    for (const value of harnesses) harness.append(h("option", { value }, value));
    for (const value of profiles) profile.append(h("option", { value }, printable(value)));
  });
}
