// Starts the commons: wires its parts together, gets a token, and follows the fleet.

import { enter } from "./api.js";
import { drawAttention, watchAttention } from "./attention.js";
import { drawClosed, watchClosed } from "./closed.js";
import { clearUnreachable, withCommands } from "./dialogs.js";
import { addDistrict } from "./districts.js";
import { prune } from "./branches.js";
import { closeSeveral } from "./closing.js";
import { byId, set } from "./dom.js";
import { watchDrags } from "./drag.js";
import { watchEdges } from "./edges.js";
import { changed, choose, onChange, take } from "./fleet.js";
import { hire } from "./hire.js";
import { watchKeys } from "./keys.js";
import { drawMessages } from "./messages.js";
import { drawPanel, watchPanel } from "./panel.js";
import { robot } from "./robot.js";
import { drawRoom } from "./room.js";
import { watchSearch } from "./search.js";
import { follow } from "./stream.js";
import { showUsage } from "./usage.js";

const DOWN = "Lost the service. Reconnecting… If it was stopped, `clankie up` starts it. Your agents keep working.";
const STOPPED = "The fleet's herdr server is not running. `clankie up` starts it, and so does a hire.";
/** Ages are shown in minutes. */
const TICK_MS = 20_000;

let notice = "";

/** @param {import("./stream.js").News} news */
function hear({ link, snapshot }) {
  set(document.body, { "data-link": link });
  const stopped = snapshot && !snapshot.herdr.running && snapshot.personas.some((it) => it.standing !== "closed");
  const now = link === "down" ? DOWN : stopped ? STOPPED : "";
  if (now !== notice) byId("notice").replaceChildren(...withCommands((notice = now)));
  if (!snapshot) return;
  clearUnreachable();
  take(snapshot);
}

/** Which half a narrow screen shows. @param {"room" | "messages"} view */
function show(view) {
  set(document.body, { "data-view": view });
  for (const each of ["room", "messages"]) set(byId(`show-${each}`), { "aria-pressed": String(each === view) });
}

const clicks = {
  hire: () => hire(),
  prune,
  "close-several": closeSeveral,
  "first-hire": () => hire(),
  "add-district": addDistrict,
  usage: showUsage,
  "show-room": () => (show("room"), choose(undefined)),
  "show-messages": () => (show("messages"), choose(undefined)),
};
for (const [id, action] of Object.entries(clicks)) byId(id).addEventListener("click", action);
byId("filter").addEventListener("input", drawMessages);
byId("empty").prepend(robot("clankie", "resting"));
show("room");
for (const watch of [watchAttention, watchDrags, watchEdges, watchKeys, watchPanel, watchClosed, watchSearch]) watch();
for (const draw of [drawRoom, drawMessages, drawPanel, drawAttention, drawClosed]) onChange(draw);
setInterval(() => document.body.dataset.link === "live" && changed(), TICK_MS);
// A new link pasted into this tab changes only the fragment, which loads nothing.
addEventListener("hashchange", () => location.reload());

if (await enter()) follow(hear);
else hear({ link: "locked" });
