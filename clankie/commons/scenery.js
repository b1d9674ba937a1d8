// What stands against a district's back wall. Its path picks the pieces. Each canvas is 76 high.

import { box, disc, group, h, path, svg } from "./dom.js";
import { chooser } from "./look.js";

/** Its width, and its shapes. @typedef {[number, () => SVGElement[]]} Piece */

/** @param {number} x @param {number} y */
const sky = (x, y) => [
  group(
    "by-day",
    disc("sun", x + 9, y - 6, 5.5),
    path("vapour", `M${x - 17} ${y + 11}a4 4 0 0 1 2-7 6 6 0 0 1 11 1 3 3 0 0 1 0 6z`),
  ),
  group(
    "by-night",
    path("sun", `M${x + 9} ${y - 13}a6.5 6.5 0 1 0 6 9 6 6 0 0 1-6-9z`),
    path("stars", `M${x - 12} ${y - 7}h.1m6 13h.1m17 4h.1m-25 1h.1`),
  ),
];

/** @type {Piece[]} */
const WINDOWS = [
  [
    64,
    () => [
      box("sky", 6, 12, 52, 42, 3),
      ...sky(32, 32),
      path("line", "M32 12v42M6 33h52"),
      box("paper", 2, 53, 60, 5, 2),
    ],
  ],
  [
    56,
    () => [
      path("sky", "M6 56V32a22 22 0 0 1 44 0v24z"),
      ...sky(28, 35),
      path("line", "M28 10v46"),
      box("paper", 2, 54, 52, 5, 2),
    ],
  ],
  [56, () => [disc("paper", 28, 34, 25), disc("sky", 28, 34, 20), ...sky(28, 34)]],
  [
    76,
    () => [
      box("sky", 10, 13, 56, 42, 2),
      ...sky(38, 33),
      path("cloth", "M5 12h17q-1 22-11 30l3 17H5zM71 12H54q1 22 11 30l-3 17h9z"),
      path("line bold", "M2 11h72"),
    ],
  ],
];

/** @type {Piece[]} */
const FURNITURE = [
  [
    52,
    () => [
      box("wood", 3, 22, 46, 53, 2),
      box("recess", 8, 27, 36, 19),
      box("recess", 8, 51, 36, 19),
      box("cloth", 10, 31, 6, 15),
      box("paper", 16, 34, 6, 12),
      path("trim", "M24 33l5-2 5 14-5 1z"),
      box("leaf", 36, 55, 6, 15),
      box("cloth", 30, 57, 6, 13),
      box("paper", 11, 62, 14, 8),
    ],
  ],
  [
    42,
    () => [
      box("tyre", 4, 20, 34, 55, 3),
      ...[25, 37, 49].flatMap((y) => [box("metal", 8, y, 26, 9, 2), disc("led", 13, y + 4.5, 1.8)]),
      path("stars", "M13 66h16"),
    ],
  ],
  [
    84,
    () => [
      path("wood", "M12 69h5v6h-5zM67 69h5v6h-5z"),
      box("cloth", 9, 40, 66, 24, 8),
      box("trim", 17, 46, 15, 13, 4),
      box("cloth", 8, 58, 68, 12, 3),
      box("cloth", 2, 51, 12, 19, 5),
      box("cloth", 70, 51, 12, 19, 5),
    ],
  ],
  [34, () => [box("sky", 8, 22, 18, 22, 6), box("paper", 5, 42, 24, 33, 3), box("metal", 11, 50, 12, 11, 2)]],
];

/** @type {Piece[]} */
const HANGINGS = [
  [36, () => [disc("paper", 18, 28, 14), path("line", "M18 19v9l6 4")]],
  [50, () => [box("wood", 3, 15, 44, 33, 2), box("paper", 8, 20, 34, 23), path("leaf", "M8 43l11-14 7 8 5-5 11 11z")]],
  [
    68,
    () => [
      box("paper", 3, 14, 62, 38, 3),
      box("trim", 10, 21, 10, 10),
      box("cloth", 10, 35, 10, 10),
      path("line", "M28 43l9-10 7 5 13-15"),
    ],
  ],
];

/** @type {Piece[]} */
const PLANTS = [
  [
    40,
    () => [
      path("leaf", "M20 60Q2 56 3 38q16 3 17 22zM20 60q18-4 17-22-16 3-17 22zM20 58Q8 40 20 25q12 15 0 33z"),
      path("clay", "M10 58h20l-3 17H13z"),
    ],
  ],
  [
    34,
    () => [
      path("leaf", "M13 60v-7q-9 0-9-10 4-4 6 3h3v-9q4-7 8 0v12h3q1-10 6-6 0 12-9 12v5z"),
      path("clay", "M8 60h18l-2 15H10z"),
    ],
  ],
];

/** @type {Piece} */
const LAMP = [
  36,
  () => [
    disc("halo", 18, 30, 46),
    disc("halo", 18, 30, 28),
    path("line", "M18 36v37"),
    path("shade", "M10 18h16l6 19H4z"),
    box("tyre", 9, 71, 18, 4, 2),
  ],
];

/** As many pieces as a wide wall takes. The wall shows those that fit. @param {string} directory */
export function scenery(directory) {
  const pick = chooser(directory);
  const pane = pick(WINDOWS);
  const spare = [...FURNITURE];
  const furniture = () => spare.splice(spare.indexOf(pick(spare)), 1)[0];
  const pieces = [
    pane,
    pick([LAMP, ...PLANTS]),
    furniture(),
    pick(HANGINGS),
    pane,
    furniture(),
    LAMP,
    pane,
    pick(PLANTS),
    furniture(),
  ];
  const drawn = pieces.map(([width, draw]) => svg("svg", { width, height: 76 }, ...draw()));
  return h("div", { class: "scenery", "aria-hidden": "true" }, ...drawn);
}

/** @param {string} directory */
export const wallpaper = (directory) => chooser(`paper of ${directory}`)(["stripes", "dots", "tiles", "panels"]);
