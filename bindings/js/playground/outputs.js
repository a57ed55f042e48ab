// Compiles for every target, and shows one result.

import { compile, text, WarplineError } from "../lib/index.js";
import { element, find, tab } from "./dom.js";
import { Listing } from "./listing.js";

/** @import { Artifact, Diagnostic, Input, Options, Target } from "../lib/api.js" */

/**
 * @typedef {object} Output
 * @property {string} title
 * @property {string} extension
 * @property {Target} target
 * @property {Artifact} [artifact] From the last compile that succeeded.
 * @property {Diagnostic[]} errors
 * @property {number} milliseconds
 */

/** @type {[Target, string, string][]} */
const TARGETS = [
  ["wgsl", "WGSL", "wgsl"],
  ["spirv", "SPIR-V", "spv"],
  ["msl", "MSL", "metal"],
  ["ptx", "PTX", "ptx"],
  ["wir", "IR", "wir"],
];

export class Outputs {
  /** @type {Output[]} */
  all = TARGETS.map(([target, title, extension]) => ({ target, title, extension, errors: [], milliseconds: 0 }));
  #open = this.all[0];
  #showsReflection = false;
  #listing = new Listing(find("div", "output-lines"));

  constructor() {
    find("button", "save").addEventListener("click", () => this.#save());
  }

  /** @returns {Artifact | undefined} The WGSL, unless its last compile failed. */
  get runnable() {
    const [{ artifact, errors }] = this.all;
    return errors.length === 0 ? artifact : undefined;
  }

  /**
   * @param {Input[]} inputs
   * @param {Omit<Options, "target">} options
   * @returns {Diagnostic[]} Every different error, or if there is none the remarks.
   */
  compile(inputs, options) {
    for (const output of this.all) {
      const start = performance.now();
      try {
        // Remarks take time, so they come from the one build whose time is not shown.
        output.artifact = compile(inputs, { ...options, target: output.target, remarks: output.target === "wir" });
        output.errors = [];
      } catch (error) {
        if (!(error instanceof WarplineError)) throw error;
        output.errors = error.diagnostics;
      }
      output.milliseconds = performance.now() - start;
    }
    this.#draw();
    const errors = this.all.flatMap(({ errors }) => errors);
    const found = errors.length > 0 ? errors : this.all.flatMap(({ artifact }) => artifact?.remarks ?? []);
    return [...new Map(found.map((diagnostic) => [diagnostic.text, diagnostic])).values()];
  }

  /** @returns {{ code: string, extension: string }} */
  #shown() {
    const { artifact, extension } = this.#open;
    if (artifact === undefined) return { code: "", extension };
    if (this.#showsReflection) return { code: JSON.stringify(artifact.reflection, null, 2), extension: "json" };
    return { code: text(artifact), extension };
  }

  /** @returns {void} */
  #draw() {
    /** @type {(output: Output, reflection: boolean) => () => void} */
    const opener = (output, reflection) => () => {
      [this.#open, this.#showsReflection] = [output, reflection];
      this.#draw();
      this.#listing.root.parentElement?.scrollTo(0, 0);
    };
    const tabs = this.all.map((output) => {
      const time = output.target === "wir" ? [] : [element("small", {}, `${output.milliseconds.toFixed(1)} ms`)];
      const note = output.errors.length > 0 ? [element("small", { className: "error" }, "failed")] : time;
      return tab(output === this.#open && !this.#showsReflection, opener(output, false), output.title, ...note);
    });
    const reflection = tab(this.#showsReflection, opener(this.#open, true), "Reflection");
    reflection.title = `How to launch the ${this.#open.title}`;
    find("div", "targets").replaceChildren(...tabs, reflection);

    const { code, extension } = this.#shown();
    const stale = this.#open.errors.length > 0;
    this.#listing.show(code.trimEnd(), extension);
    this.#listing.root.classList.toggle("stale", stale);
    find("button", "save").disabled = stale;
  }

  /** @returns {void} */
  #save() {
    const { code, extension } = this.#shown();
    const binary = extension === "spv" ? this.#open.artifact?.code.slice() : undefined;
    const href = URL.createObjectURL(new Blob([binary ?? code]));
    element("a", { href, download: `kernel.${extension}` }).click();
    URL.revokeObjectURL(href);
  }
}
