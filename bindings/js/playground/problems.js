// The list of errors and remarks.

import { element, find } from "./dom.js";

/** @import { Diagnostic, Place } from "../lib/api.js" */

/**
 * @param {number} count
 * @param {string} noun
 * @returns {string}
 */
export function counted(count, noun) {
  return `${count || "No"} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * @param {Diagnostic[]} diagnostics All errors, or all remarks.
 * @param {(place: Place) => void} reveal
 * @returns {void}
 */
export function showProblems(diagnostics, reveal) {
  /** @type {(place: Place | null) => HTMLElement | string} */
  const link = (place) => {
    if (place === null) return "";
    const label = [place.file, place.line, place.column].filter(Boolean).join(":");
    return element("button", { className: "place", onclick: () => reveal(place) }, label);
  };
  const items = diagnostics.map(({ severity, message, place, notes, help }) => {
    const details = notes.map((note) => element("div", {}, link(note.place), `note: ${note.message}`));
    if (help !== null) details.push(element("div", {}, `help: ${help}`));
    return element("li", {}, link(place), element("span", { className: severity }, message), ...details);
  });
  find("ul", "problems").replaceChildren(...items);
  find("h2", "problem-count").textContent = counted(items.length, diagnostics[0]?.severity ?? "remark");
}
