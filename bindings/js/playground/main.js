// Ties the editor, the outputs and the runner together.

import { init } from "../lib/index.js";
import { find } from "./dom.js";
import { Editor } from "./editor.js";
import { Outputs } from "./outputs.js";
import { counted, showProblems } from "./problems.js";
import { Runner } from "./runner.js";

/** @import { File } from "./editor.js" */
/** @import { Preset } from "./runner.js" */
/** @typedef {Preset & { id: string, title: string, files: File[] }} Example */

/** How long typing must pause before a compile. */
const PAUSE_MILLISECONDS = 120;

const status = find("output", "status");
const chooser = find("select", "example");
const [optimize, fastMath, live] = ["optimize", "fast-math", "live"].map((id) => find("input", id));
const outputs = new Outputs();
const runner = new Runner();
const editor = new Editor(recompileSoon);
let timer = 0;

/** @returns {void} */
function recompileSoon() {
  clearTimeout(timer);
  timer = window.setTimeout(() => recompile(live.checked), PAUSE_MILLISECONDS);
}

/**
 * @param {boolean} thenRun
 * @returns {void}
 */
function recompile(thenRun) {
  clearTimeout(timer);
  const diagnostics = outputs.compile(editor.files, { optimize: optimize.checked, fastMath: fastMath.checked });
  editor.mark(diagnostics);
  showProblems(diagnostics, (place) => editor.reveal(place));
  const errors = diagnostics.filter(({ severity }) => severity === "error").length;
  const timed = outputs.all.filter(({ target }) => target !== "wir");
  const total = timed.reduce((sum, { milliseconds }) => sum + milliseconds, 0);
  status.textContent = errors > 0 ? counted(errors, "error") : `Four targets compiled in ${total.toFixed(1)} ms`;
  status.className = errors > 0 ? "error" : "good";
  runner.offer(outputs.runnable);
  if (thenRun && outputs.runnable) runner.run();
}

/**
 * @param {string} name
 * @returns {Promise<string>}
 */
async function fetchExample(name) {
  const response = await fetch(`examples/${name}`);
  if (!response.ok) throw new Error(`cannot fetch ${response.url}`);
  return response.text();
}

/** @returns {Promise<Example[]>} */
async function loadExamples() {
  /** @type {(Omit<Example, "files"> & { files: string[] })[]} */
  const listed = JSON.parse(await fetchExample("index.json"));
  /** @type {(name: string) => Promise<File>} */
  const load = async (name) => ({ name, source: await fetchExample(name) });
  return Promise.all(
    listed.map(async (example) => ({ ...example, files: await Promise.all(example.files.map(load)) })),
  );
}

/** @returns {Promise<void>} */
async function start() {
  const [examples] = await Promise.all([loadExamples(), init()]);
  const open = () => {
    const example = examples.find(({ id }) => `#${id}` === location.hash) ?? examples[0];
    chooser.value = example.id;
    editor.load(example.files);
    runner.load(example);
    // The browser translates each part of the compiler at its first use, which is not the compiler's time.
    outputs.compile(example.files, {});
    recompile(true);
  };
  chooser.append(...examples.map(({ id, title }) => new Option(title, id)));
  chooser.addEventListener("change", () => (location.hash = chooser.value));
  window.addEventListener("hashchange", open);
  for (const option of [optimize, fastMath]) option.addEventListener("change", () => recompile(live.checked));
  window.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    recompile(true);
  });
  open();
}

start().catch((error) => {
  status.textContent = `The playground could not start: ${error}`;
  status.className = "error";
});
