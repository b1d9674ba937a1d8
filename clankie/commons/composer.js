// Writing a message. A draft outlives snapshots, other threads, restarts and reloads.

import { Failure, call, seatRoute } from "./api.js";
import { button, h, set, setText } from "./dom.js";
import { printable } from "./text.js";

/** @param {string} name @param {import("./thread.js").Refusal} refusal @param {() => void} onSent */
export function createComposer(name, refusal, onSent) {
  const slot = `clankie.1.draft.${name}`;
  const input = h("textarea", { rows: 1, "aria-label": `Message to ${name}`, placeholder: `Message ${name}` });
  const send = h("button", { class: "primary" }, "Send");
  const now = h("button", { title: "Put it into the running turn" }, "Send now");
  const command = h("button", { title: "Run it as a slash command, and not as text" }, "Run command");
  const all = h("button", { title: "Send it to every seat but the captain's" }, "To all");
  const picker = h("input", { type: "file", multiple: true, hidden: true });
  const files = h("div", { class: "files" });
  const more = h(
    "div",
    { class: "more" },
    files,
    button("Attach…", () => picker.click()),
    all,
    command,
    now,
    picker,
  );
  const element = h("form", { class: "composer" }, input, send, more);
  /** The key stays with the text, so sending again after a lost reply delivers it once. @type {{text: string, key: string}} */
  let draft = JSON.parse(sessionStorage.getItem(slot) ?? '{"text": "", "key": ""}');
  let [queue, working] = [false, false];
  input.value = draft.text;

  function save() {
    draft = { text: input.value, key: crypto.randomUUID() };
    if (draft.text) sessionStorage.setItem(slot, JSON.stringify(draft));
    else sessionStorage.removeItem(slot);
    offer();
  }

  function offer() {
    now.hidden = !working || !input.value;
    all.hidden = !input.value;
    command.hidden = !/^\/[\w:-]+( |$)/.test(input.value);
  }

  /** @param {FileList | null | undefined} chosen */
  async function attach(chosen) {
    for (const file of [...(chosen ?? [])]) {
      const chip = button(`${printable(file.name)} ×`, () => chip.remove(), { class: "quiet", title: "Leave it out" });
      files.append(chip);
      const route = `/v1/attachments?name=${encodeURIComponent(file.name)}`;
      if (!(await refusal.attempt(async () => (chip.value = (await call("POST", route, file)).id)))) chip.remove();
    }
  }

  picker.addEventListener("change", () => attach(picker.files).then(() => (picker.value = "")));
  input.addEventListener("paste", (event) => attach(event.clipboardData?.files));

  input.addEventListener("input", save);
  input.addEventListener("keydown", (event) => {
    // A phone's keyboard has no Shift+Enter.
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || matchMedia("(pointer: coarse)").matches) return;
    event.preventDefault();
    element.requestSubmit();
  });
  element.addEventListener("submit", async (event) => {
    event.preventDefault();
    const { text, key } = draft;
    const chips = [...files.querySelectorAll("button")];
    const attachments = chips.map((it) => it.value);
    // One with no id is still on its way.
    if ((!text.trim() && chips.length === 0) || attachments.includes("") || element.ariaBusy) return;
    if (event.submitter === all && !confirm("Send this to every seat?")) return;
    element.ariaBusy = "true";
    const message = {
      text,
      key: key || undefined,
      attachments,
      queue,
      now: event.submitter === now,
      atOnce: true,
      inPerson: true,
    };
    const sent = await refusal.attempt(async () => {
      if (event.submitter === command) return call("POST", seatRoute(name, "/command"), { text });
      if (event.submitter !== all) return call("POST", seatRoute(name, "/messages"), message);
      const { failures } = await call("POST", "/v1/fleet/messages", { ...message, all: true, queue: true });
      if (failures) throw new Failure(failures[0]);
    });
    element.ariaBusy = null;
    if (!sent) return;
    if (event.submitter !== command) for (const chip of chips) chip.remove();
    // What was typed meanwhile is the next draft.
    if (input.value.startsWith(text)) input.value = input.value.slice(text.length);
    if (element.isConnected) save();
    else if (sessionStorage.getItem(slot)?.includes(key)) sessionStorage.removeItem(slot);
    onSent();
  });

  /** @param {import("./fleet.js").Member} member */
  function update({ status, standing }) {
    queue = status === "blocked" || standing === "lost" || standing === "away";
    working = status === "working";
    offer();
    setText(send, queue ? "Queue" : "Send");
    set(send, { title: queue ? `Hold it until ${name} can take it` : "Enter sends; Shift+Enter starts a line" });
  }
  return { element, input, update };
}
