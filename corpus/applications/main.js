// Runs whole WebGPU applications twice on Dawn: with their own shaders, and with each swapped for Warpline's.
import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";

const USAGE = `usage: scripts/applications [--sample] [--warpline PATH] [--flags="-Os --minify"] [--only REGEX] [--keep FOLDER] [APPLICATION...]
The applications are tensorflow, onnx and three. --keep saves each shader, and what Warpline made of it.`;
const APPLICATIONS = ["tensorflow", "onnx", "three"];

/** @typedef {import("./run.js").Outcome} Outcome */

/** @type {(application: string, job: Omit<import("./run.js").Job, "report">) => Record<string, Outcome>} */
function run(application, job) {
  const folder = mkdtempSync(join(tmpdir(), "warpline-"));
  try {
    const report = join(folder, "report.json");
    const script = fileURLToPath(new URL("run.js", import.meta.url));
    // Optimising ONNX Runtime's WebAssembly would take longer than all its tests.
    const words = ["--liftoff-only", script, application, JSON.stringify({ ...job, report })];
    const child = spawnSync(process.execPath, words, { encoding: "utf8" });
    if (child.status !== 0) throw new Error(`${application} ended with ${child.signal ?? child.status}:\n${child.stderr}`);
    return JSON.parse(readFileSync(report, "utf8"));
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/**
 * What is wrong with the second outcome, or an empty text.
 * @type {(own: Outcome, swapped: Outcome) => string}
 */
function difference(own, swapped) {
  if (own.error) return `it fails with its own shaders: ${own.error}`;
  if (swapped.error) return swapped.error;
  if (new Set(own.values).size < 2) return "its values are all the same, and so show nothing";
  if (own.values.length !== swapped.values.length) return `${swapped.values.length} values, not ${own.values.length}`;
  const [expected, actual] = [own, swapped].map(({ values }) => values.map(Number));
  const { relative, absolute, outliers } = own.tolerance;
  const wrong = [...expected.keys()].filter((at) => {
    const isClose = Math.abs(expected[at] - actual[at]) <= absolute + relative * Math.abs(expected[at]);
    return !isClose && !Object.is(expected[at], actual[at]);
  });
  if (wrong.length <= outliers * expected.length) return "";
  return `${wrong.length} of ${expected.length} values differ; value ${wrong[0]} is ${actual[wrong[0]]}, not ${expected[wrong[0]]}`;
}

const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    help: { type: "boolean" },
    sample: { type: "boolean", default: false },
    warpline: { type: "string", default: "target/release/warpline" },
    flags: { type: "string", default: "" },
    only: { type: "string", default: "" },
    keep: { type: "string" },
  },
});
if (options.help || !positionals.every((name) => APPLICATIONS.includes(name))) {
  console.log(USAGE);
  process.exit(options.help ? 0 : 2);
}

let failures = 0;
for (const application of positionals.length > 0 ? positionals : APPLICATIONS) {
  const choice = { sample: options.sample, only: options.only };
  const compiler = { path: options.warpline, flags: options.flags.split(" ").filter(Boolean), keep: options.keep };
  const [own, swapped] = [run(application, choice), run(application, { ...choice, compiler })];
  const problems = Object.keys(own).map((name) => [name, difference(own[name], swapped[name])]);
  const failed = problems.filter(([, problem]) => problem);
  failed.forEach(([name, problem]) => console.log(`${application}/${name}: ${problem}`));
  const shaders = Object.values(swapped).reduce((sum, outcome) => sum + outcome.shaders, 0);
  console.log(`${application}: ${problems.length - failed.length} of ${problems.length} cases agree, with ${shaders} shaders swapped`);
  failures += failed.length + Number(problems.length > 0 && shaders === 0);
}
process.exit(failures > 0 ? 1 : 0);
