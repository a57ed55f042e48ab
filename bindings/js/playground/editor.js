// The source files: their tabs, and the text of the open one.

import { element, find, tab } from "./dom.js";
import { Listing } from "./listing.js";

/** @import { Diagnostic, Place } from "../lib/api.js" */
/** @typedef {{ name: string, source: string }} File */

/** What a new file starts with, by its extension. */
const BLANK = new Map([
  ["wir", "wir 1\n\n"],
  ["ll", 'target triple = "nvptx64-nvidia-cuda"\n\n'],
]);

export class Editor {
  /** @type {File[]} */
  files = [];
  /** @type {File} */
  #open = { name: "", source: "" };
  /** @type {Diagnostic[]} */
  #diagnostics = [];
  #text = find("textarea", "text");
  #listing = new Listing(find("div", "source-lines"));
  #onChange;

  /** @param {() => void} onChange */
  constructor(onChange) {
    this.#onChange = onChange;
    this.#text.addEventListener("input", () => {
      this.#open.source = this.#text.value;
      this.#draw();
      onChange();
    });
    this.#text.addEventListener("keydown", (event) => this.#keepIndent(event));
    const adder = find("select", "add-file");
    adder.addEventListener("change", () => {
      this.#add(adder.value);
      adder.value = "";
    });
  }

  /**
   * @param {File[]} files They are edited in place.
   * @returns {void}
   */
  load(files) {
    [this.files, this.#diagnostics] = [files, []];
    this.#show(files[0]);
  }

  /**
   * Marks each diagnostic's line. Where several share one, the first shows.
   * @param {Diagnostic[]} diagnostics
   * @returns {void}
   */
  mark(diagnostics) {
    this.#diagnostics = diagnostics;
    const { root } = this.#listing;
    for (const row of root.querySelectorAll("[data-severity]")) row.removeAttribute("data-severity");
    for (const { place, severity, message } of diagnostics.toReversed()) {
      const row = place?.file === this.#open.name ? root.children[place.line - 1] : undefined;
      row?.setAttribute("data-severity", severity);
      row?.setAttribute("data-message", message);
    }
  }

  /**
   * Puts the caret at a place, if that is in one of the files.
   * @param {Place} place
   * @returns {void}
   */
  reveal({ file: name, line, column }) {
    const file = this.files.find((file) => file.name === name);
    if (file === undefined || line === 0) return;
    if (file !== this.#open) this.#show(file);
    const lines = file.source.split("\n", line);
    const before = new TextEncoder().encode(lines.pop()).subarray(0, Math.max(column - 1, 0));
    const caret = [...lines, new TextDecoder().decode(before)].join("\n").length;
    this.#text.setSelectionRange(caret, caret);
    this.#text.focus({ preventScroll: true });
    this.#listing.root.children[line - 1]?.scrollIntoView({ block: "center", inline: "start" });
  }

  /**
   * @param {File} file
   * @returns {void}
   */
  #show(file) {
    this.#open = file;
    this.#text.value = file.source;
    this.#text.setSelectionRange(0, 0);
    const tabs = this.files.map((other) => tab(other === file, () => this.#show(other), other.name));
    const close = element(
      "button",
      { className: "close", title: `Remove ${file.name}`, onclick: () => this.#remove() },
      "×",
    );
    if (tabs.length > 1) tabs.splice(this.files.indexOf(file) + 1, 0, close);
    find("div", "files").replaceChildren(...tabs);
    this.#draw();
    this.mark(this.#diagnostics);
    find("div", "editor").scrollTo(0, 0);
  }

  /** @returns {void} */
  #draw() {
    this.#listing.show(this.#open.source, this.#open.name.replace(/.*\./, ""));
    // The textarea scrolls itself to its caret before the lines under it have grown.
    this.#text.scrollTo(0, 0);
  }

  /**
   * @param {string} extension
   * @returns {void}
   */
  #add(extension) {
    let number = this.files.length + 1;
    while (this.files.some(({ name }) => name === `file${number}.${extension}`)) number++;
    const file = { name: `file${number}.${extension}`, source: BLANK.get(extension) ?? "" };
    this.files.push(file);
    this.#show(file);
    this.#onChange();
  }

  /** @returns {void} */
  #remove() {
    this.files.splice(this.files.indexOf(this.#open), 1);
    this.#show(this.files[0]);
    this.#onChange();
  }

  /**
   * @param {KeyboardEvent} event
   * @returns {void}
   */
  #keepIndent(event) {
    if (event.key !== "Enter" || event.ctrlKey || event.metaKey || event.isComposing) return;
    const before = this.#text.value.slice(0, this.#text.selectionStart);
    const indent = before.slice(before.lastIndexOf("\n") + 1).match(/^[ \t]+/)?.[0];
    // No other way to insert text can be undone.
    if (indent && document.execCommand("insertText", false, `\n${indent}`)) event.preventDefault();
  }
}
