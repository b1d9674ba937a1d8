// How a persona or a district looks. It follows from the name alone, so it never changes.

/**
 * A source of choices that is the same each time for one name.
 * @param {string} name
 * @returns {<T>(options: T[]) => T}
 */
export function chooser(name) {
  let state = 0x811c9dc5;
  for (const character of name) state = Math.imul(state ^ (character.codePointAt(0) ?? 0), 0x01000193);
  return (options) => {
    state = Math.imul(state ^ (state >>> 15), 0x2c1b3c6d) + 0x9e3779b9;
    return options[((state ^ (state >>> 13)) >>> 0) % options.length];
  };
}

const HUES = [5, 28, 55, 92, 130, 160, 185, 215, 245, 275, 305, 335];

/** Gives an element the `--hue` of a name. @param {HTMLElement | SVGElement} element @param {string} name */
export function tint(element, name) {
  element.style.setProperty("--hue", String(chooser(`hue of ${name}`)(HUES)));
}
