// Closed personas, which the event stream leaves out. They are fetched only when they are shown.

import { call } from "./api.js";
import { byId, setText } from "./dom.js";
import { changed, fleet, takeClosed } from "./fleet.js";

let all = false;
/** What they were last asked for with. */
let asked = "";

export const showsClosed = () => all;

export function drawClosed() {
  byId("closed").hidden = fleet.closed === 0;
  setText(byId("closed"), `${all ? "Hide" : "Show"} ${fleet.closed} closed`);
  const standing = fleet.members.get(fleet.chosen ?? "")?.standing ?? "closed";
  const query = all
    ? ""
    : fleet.chosen && standing === "closed"
      ? `name=${encodeURIComponent(fleet.chosen)}`
      : undefined;
  const wanted = query === undefined ? "" : `${fleet.closed} ${query}`;
  if (wanted === asked || !(asked = wanted)) return;
  call("GET", `/v1/fleet/closed?${query}`).then(
    (personas) => asked === wanted && takeClosed(personas),
    () => (asked = ""),
  );
}

export function watchClosed() {
  byId("closed").addEventListener("click", () => ((all = !all), changed()));
}
