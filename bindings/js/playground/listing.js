// Numbered, coloured lines of code.

import { element } from "./dom.js";

const STRING = String.raw`"(?:[^"\\]|\\.)*"?`;
const NUMBER = String.raw`(?<![\w.%$])-?\d[\w.]*`;
const SCALAR = String.raw`[iufb]\d+(?:x\d)?|bf16|ptr|void|bool|half|float|double`;

/**
 * @param {Record<string, string>} kinds A pattern for each kind of token. The first to match wins.
 * @returns {RegExp}
 */
function grammar(kinds) {
  return new RegExp(
    Object.entries(kinds)
      .map(([kind, pattern]) => `(?<${kind}>${pattern})`)
      .join("|"),
    "g",
  );
}

const IR = grammar({
  comment: ";.*",
  string: STRING,
  symbol: String.raw`@[\w.$]+|^[\w.$]+(?=[:(])`,
  plain: String.raw`[%$#!][\w.$]+`,
  type: String.raw`\b(?:${SCALAR})\b`,
  keyword: String.raw`(?<=(?:^| =) {0,12})[A-Za-z_]\w*|\b(?:func|kernel|global|label)\b`,
  number: NUMBER,
});

const PTX = grammar({
  comment: "//.*",
  string: STRING,
  symbol: String.raw`\$[\w$]+`,
  plain: String.raw`%[\w.]+`,
  type: String.raw`\.(?:[busf]\d+|pred)\b`,
  keyword: String.raw`\.[a-z]\w*|(?<=^\s{1,8}|%p\d{1,6} )[a-z]\w*`,
  number: NUMBER,
});

const KEYWORDS = `fn var let const constant override struct alias enable if else loop for while switch case default break
  continue continuing return kernel device thread threadgroup using typedef true false`;

const CURLY = grammar({
  comment: "//.*",
  string: STRING,
  symbol: String.raw`@\w+|\[\[.*?\]\]|^#\w+`,
  type: String.raw`\b(?:${SCALAR}|(?:vec|mat|u?int|u?long|float)[\dx]*[fiuh]?|array|atomic)\b`,
  keyword: String.raw`\b(?:${KEYWORDS.split(/\s+/).join("|")})\b`,
  number: NUMBER,
});

const GRAMMARS = new Map([
  ["wir", IR],
  ["ll", IR],
  ["spv", IR],
  ["ptx", PTX],
]);

/** Longer lines are not coloured. */
const LONGEST = 2000;

/**
 * @param {string} text
 * @param {RegExp} tokens
 * @returns {HTMLElement}
 */
function colour(text, tokens) {
  const line = element("div", { className: "line" });
  let done = 0;
  for (const { 0: token, index, groups = {} } of text.length > LONGEST ? [] : text.matchAll(tokens)) {
    const kind = Object.keys(groups).find((kind) => groups[kind] !== undefined);
    line.append(text.slice(done, index), element("span", { className: `token-${kind}` }, token));
    done = index + token.length;
  }
  line.append(text.slice(done));
  return line;
}

export class Listing {
  /** @type {string[]} */
  #lines = [];
  #tokens = CURLY;

  /** @param {HTMLElement} root */
  constructor(root) {
    this.root = root;
  }

  /**
   * Redraws only the lines that differ.
   * @param {string} text
   * @param {string} extension That of a file in the text's language.
   * @returns {void}
   */
  show(text, extension) {
    const tokens = GRAMMARS.get(extension) ?? CURLY;
    const [old, lines, rows] = [this.#lines, text.split("\n"), [...this.root.children]];
    const comparable = tokens === this.#tokens ? Math.min(old.length, lines.length) : 0;
    let [head, tail] = [0, 0];
    while (head < comparable && old[head] === lines[head]) head++;
    while (head + tail < comparable && old.at(-1 - tail) === lines.at(-1 - tail)) tail++;

    const fresh = document.createDocumentFragment();
    for (const line of lines.slice(head, lines.length - tail)) fresh.append(colour(line, tokens));
    for (const row of rows.slice(head, rows.length - tail)) row.remove();
    this.root.insertBefore(fresh, rows[rows.length - tail] ?? null);
    [this.#lines, this.#tokens] = [lines, tokens];
  }
}
