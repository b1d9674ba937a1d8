// What becomes of an agent's branch: a merge, and removing its worktree.

import { call, seatRoute } from "./api.js";
import { field, openForm } from "./dialogs.js";
import { announce, h } from "./dom.js";
import { branch, fleet } from "./fleet.js";
import { printable, tilde } from "./text.js";

/** @param {string} name */
export function merge(name) {
  const member = fleet.members.get(name);
  if (!member) return;
  const into = h("input", { name: "into", placeholder: "The branch that it was made from", autocapitalize: "off" });
  const squash = h("input", { type: "checkbox", name: "squash" });
  openForm({
    title: `Merge ${name}'s work?`,
    body: [
      h("p", {}, h("code", {}, printable(branch(member))), " is merged with your git. A conflict changes nothing."),
      field("Into", into),
      h("label", { class: "check" }, squash, "Squash its commits into one"),
    ],
    action: "Merge",
    async submit() {
      const merged = await call("POST", seatRoute(name, "/merge"), {
        into: into.value.trim() || undefined,
        squash: squash.checked,
      });
      announce(`Merged ${merged.branch} into ${merged.into}`);
    },
  });
}

export function prune() {
  const list = h("ul", { class: "worktrees" });
  const { go, refusal } = openForm({
    title: "Prune worktrees?",
    body: [
      h("p", {}, "This removes the worktrees that nobody sits in and that hold no work, with their branches."),
      list,
    ],
    action: "Prune",
    submit: () => call("POST", "/v1/fleet/prune", {}),
  });
  go.disabled = true;
  refusal.attempt(async () => {
    /** @type {Record<"removed" | "kept", {path: string, detail?: string}[]>} */
    const { removed, kept } = await call("POST", "/v1/fleet/prune", { dryRun: true });
    for (const { path, detail } of [...removed, ...kept])
      list.append(h("li", {}, h("code", {}, tilde(path)), detail ? ` stays: ${printable(detail)}` : " goes"));
    if (removed.length === 0) list.append(h("li", {}, "There is nothing to remove."));
    go.disabled = removed.length === 0;
  });
}
