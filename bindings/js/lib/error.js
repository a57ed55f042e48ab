/** @import { Diagnostic } from "./api.js" */

export class WarplineError extends Error {
  /**
   * @param {Diagnostic[]} diagnostics
   * @param {string} printed
   */
  constructor(diagnostics, printed = "") {
    super(diagnostics.map((diagnostic) => diagnostic.text).join("\n"));
    this.name = "WarplineError";
    this.diagnostics = diagnostics;
    this.printed = printed;
  }
}

/**
 * An error with one cause, and no place in the source.
 * @param {string} message
 * @param {string | null} help
 * @returns {WarplineError}
 */
export function failure(message, help = null) {
  const text = `error: ${message}${help === null ? "" : `\n  help: ${help}`}`;
  return new WarplineError([{ severity: "error", message, place: null, notes: [], help, text }]);
}
