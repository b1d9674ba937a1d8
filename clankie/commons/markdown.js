// Markdown as DOM nodes. Nothing here parses HTML, so markup in a message stays text.
// Every pattern stops at its next delimiter, so that no text takes long.

import { h } from "./dom.js";
import { printable } from "./text.js";

const MAX_DEPTH = 8;

const FENCE = /^ {0,3}(`{3,}(?=[^`]*$)|~{3,})(.*)/s;
const HEADING = /^ {0,3}(#{1,6}) +(.*)/s;
const RULE = /^ {0,3}(?:-{3,}|\*{3,}|_{3,}) *$/;
const QUOTE = /^ {0,3}> ?/;
const ITEM = /^( *)(?:[-*+]|(\d{1,9})[.)]) +/;
const DIVIDER = /^ *:?-+:? *$/;

const INLINE = new RegExp(
  [
    /\\(?<escaped>[\\`*_~[\]|<>#])/,
    /``(?<wide>(?:[^`\n]|`(?!`))+)``|`(?<code>[^`\n]+)`/,
    /!?\[(?<label>[^[\]\n]*)\]\((?<target>(?:[^\s()[]|\([^\s()]*\))+)\)/,
    /\b(?<url>https?:\/\/[^\s<>"`]*[^\s<>"`.,;:!?')\]*])/,
    /\*\*\*(?<both>[^*\s][^*\n]*)\*\*\*/,
    /\*\*(?<strong>(?!\s)(?:[^*\n]|\*(?!\*))+)\*\*/,
    /(?<![\w*])\*(?<star>[^*\s][^*\n]*)(?<!\s)\*(?!\w)/,
    /(?<!\w)_(?<under>[^_\s][^_\n]*)(?<!\s)_(?!\w)/,
    /~~(?<struck>[^~\n]+)~~/,
  ]
    .map((pattern) => pattern.source)
    .join("|"),
  "g",
);

/** @param {string} text */
export const markdown = (text) => blocks(h("div", { class: "markdown" }), printable(text).split("\n"), 0);

/** @param {HTMLElement} parent @param {string[]} lines @param {number} depth */
function blocks(parent, lines, depth) {
  if (depth > MAX_DEPTH) return inline(parent, lines.join("\n"));
  let at = 0;
  /** @param {(line: string) => unknown} belongs */
  const takeWhile = (belongs) => {
    const start = at;
    while (at < lines.length && belongs(lines[at])) at++;
    return lines.slice(start, at);
  };
  const startsTable = () =>
    lines[at].includes("|") && lines[at + 1]?.includes("|") && cells(lines[at + 1]).every((it) => DIVIDER.test(it));
  /** @param {string} line */
  const startsBlock = (line) => [FENCE, HEADING, RULE, QUOTE, ITEM].some((it) => it.test(line)) || startsTable();

  /** @param {RegExpExecArray} first */
  function list(first) {
    const element = first[2] ? h("ol", { start: first[2] }) : h("ul");
    for (let item; (item = ITEM.exec(lines[at] ?? "")) && !item[2] === !first[2];) {
      const [marker, indent] = [item[0].length, item[1].length];
      const head = lines[at++].slice(marker);
      const rest = takeWhile((line) => !line.trim() || line.search(/\S/) > indent + 1);
      const inner = rest.map((line) => line.slice(Math.min(marker, line.search(/\S|$/))));
      element.append(blocks(h("li"), [head, ...inner], depth + 1));
    }
    return element;
  }

  function block() {
    const line = lines[at];
    const [fence, heading, item] = [FENCE.exec(line), HEADING.exec(line), ITEM.exec(line)];
    if (fence) {
      at++;
      const code = takeWhile((it) => !(it.trimStart().startsWith(fence[1]) && /^[`~]+$/.test(it.trim())));
      at++;
      return h("pre", { tabindex: 0 }, fence[2] && h("small", {}, fence[2]), h("code", {}, code.join("\n")));
    }
    if (heading || RULE.test(line)) {
      at++;
      return heading ? inline(h(heading[1].length < 3 ? "h3" : "h4"), heading[2]) : h("hr");
    }
    if (QUOTE.test(line)) {
      const quoted = takeWhile((it) => QUOTE.test(it)).map((it) => it.replace(QUOTE, ""));
      return blocks(h("blockquote"), quoted, depth + 1);
    }
    if (item) return list(item);
    if (startsTable()) return table(takeWhile((it) => it.includes("|")));
    return inline(h("p"), takeWhile((it) => it.trim() && !startsBlock(it)).join("\n"));
  }

  while ((takeWhile((line) => !line.trim()), at < lines.length)) parent.append(block());
  return parent;
}

/** @param {string} line */
const cells = (line) =>
  line
    .trim()
    .replace(/^\||(?<!\\)\|$/g, "")
    .split(/(?<!\\)\|/);

/** @param {string[]} lines */
function table([head, , ...rest]) {
  /** @param {string} line @param {"th" | "td"} tag */
  function row(line, tag) {
    const element = h("tr");
    for (const cell of cells(line)) element.append(inline(h(tag), cell.trim()));
    return element;
  }
  const body = h("tbody");
  for (const line of rest) body.append(row(line, "td"));
  return h("table", {}, h("thead", {}, row(head, "th")), body);
}

/** @param {HTMLElement} parent @param {string} text */
function inline(parent, text) {
  let at = 0;
  for (const match of text.matchAll(INLINE)) {
    parent.append(text.slice(at, match.index), span(match));
    at = match.index + match[0].length;
  }
  parent.append(text.slice(at));
  return parent;
}

/** @param {RegExpExecArray} match @returns {Node | string} */
function span(match) {
  const { escaped, wide, code, label, target, url, both, strong, star, under, struck } = match.groups ?? {};
  if (escaped) return escaped;
  if (wide ?? code) return h("code", {}, wide ?? code);
  // An image is a link too: showing it would tell its host that it was read.
  if (target) return link(target, (anchor) => inline(anchor, label || target)) ?? match[0];
  if (url) return link(url, (anchor) => anchor.append(url)) ?? url;
  if (both) return h("em", {}, inline(h("strong"), both));
  if (strong) return inline(h("strong"), strong);
  return struck ? inline(h("s"), struck) : inline(h("em"), star ?? under);
}

/** A link, if its target is on the web or a mail address. @param {string} target @param {(anchor: HTMLElement) => void} label */
function link(target, label) {
  const url = URL.canParse(target) ? new URL(target) : undefined;
  if (!url || !["http:", "https:", "mailto:"].includes(url.protocol)) return undefined;
  const anchor = h("a", { href: url.href, title: url.href, target: "_blank", rel: "noopener noreferrer" });
  label(anchor);
  return anchor;
}
