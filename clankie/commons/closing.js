// Closing one seat, or several at once.

import { call, Failure, seatRoute } from "./api.js";
import { openForm } from "./dialogs.js";
import { h } from "./dom.js";
import { fleet, hasWorktree } from "./fleet.js";

/** @param {string} seat Its name or its id. @param {boolean} remove */
const close = (seat, remove) => call("DELETE", seatRoute(seat, `?remove=${remove}`));

/** @param {string} name */
export function closeSeat(name) {
  const member = fleet.members.get(name);
  const remove = h("input", { type: "checkbox", name: "remove" });
  const offered =
    member && hasWorktree(member)
      ? [h("label", { class: "check" }, remove, "Remove its worktree and branch, unless they hold unmerged work")]
      : [];
  openForm({
    title: `Close ${name}'s seat?`,
    body: [h("p", {}, "This ends its harness and cancels its queue. Its thread and its files stay."), ...offered],
    action: "Close the seat",
    submit: () => close(name, remove.checked),
  });
}

export function closeSeveral() {
  const choices = [...fleet.members.values()].flatMap(({ name, seat, status }) => {
    if (!seat) return [];
    const box = h("input", { type: "checkbox", name: "seat", value: name });
    return [{ name, seatId: seat.seatId, box, row: h("label", { class: "check" }, box, `${name} (${status})`) }];
  });
  const chosen = () => choices.filter(({ box, row }) => box.checked && row.parentNode);
  const { form, go } = openForm({
    title: "Close which seats?",
    body: [
      h("p", {}, "This ends their harnesses and cancels their queues. Their threads and their files stay."),
      ...(choices.length ? choices.map((it) => it.row) : [h("p", {}, "Nobody has a seat.")]),
    ],
    action: "Close them",
    async submit() {
      /** @type {Failure | undefined} */
      let first;
      for (const { name, seatId, row } of chosen())
        await close(seatId, false).then(
          () => row.remove(),
          ({ reason, message, fix }) => (first ??= new Failure({ reason, detail: `${name}: ${message}`, fix })),
        );
      if (first) throw first;
    },
  });
  go.disabled = true;
  form.addEventListener("input", () => (go.disabled = chosen().length === 0));
}
