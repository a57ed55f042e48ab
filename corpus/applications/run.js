// Runs one application's cases on Dawn, and writes their values to a file.
//
//   node run.js APPLICATION JOB_AS_JSON
import { spawnSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { create, globals } from "webgpu";

/**
 * @typedef {{ path: string, flags: string[], keep?: string }} Compiler
 * @typedef {{ sample: boolean, only: string, compiler?: Compiler, report: string }} Job
 * @typedef {{ relative: number, absolute: number, outliers: number }} Tolerance `outliers` is a share of the values.
 * @typedef {{ values: string[], tolerance: Tolerance, shaders: number, error: string }} Outcome
 * @typedef {object} Application
 * @property {Record<string, () => Promise<ArrayLike<number | bigint>>>} cases
 * @property {string[]} sample The cases that are enough for a quick test.
 * @property {(name: string) => Tolerance} tolerance
 */

const [name, text] = process.argv.slice(2);
/** @type {Job} */
const job = JSON.parse(text);
/** @type {string[]} */
let errors = [];
let [current, shaders] = ["start", 0];

/** @type {(compiler: Compiler, device: GPUDevice, code: string) => string} */
function compile({ path, flags, keep }, device, code) {
  const folder = keep ?? dirname(job.report);
  const file = join(folder, `${name}-${current}-${shaders++}`);
  mkdirSync(folder, { recursive: true });
  writeFileSync(`${file}.wgsl`, code);
  const profile = [
    ...(device.features.has("shader-f16") ? ["--enable", "f16"] : []),
    ...["--max-storage-buffers", `${device.limits.maxStorageBuffersPerShaderStage}`],
    ...["--max-shared-bytes", `${device.limits.maxComputeWorkgroupStorageSize}`],
  ];
  const words = ["compile", `${file}.wgsl`, "--target", "wgsl", ...profile, ...flags];
  const { status, stdout, stderr, error } = spawnSync(path, words, { encoding: "utf8", maxBuffer: 1 << 28 });
  if (status !== 0) errors.push(error?.message ?? stderr);
  writeFileSync(`${file}.out.wgsl`, stdout ?? "");
  return status === 0 ? stdout : code;
}

Object.assign(globalThis, globals);
// Dawn shuts down when this object is collected, so it is kept reachable.
export const gpu = create([]);
Object.defineProperty(globalThis, "navigator", { value: { gpu, userAgent: "" }, configurable: true });

/** @type {Set<GPUDevice>} */
const devices = new Set();
const { createShaderModule } = GPUDevice.prototype;
/** @param {GPUShaderModuleDescriptor} descriptor */
GPUDevice.prototype.createShaderModule = function (descriptor) {
  if (!devices.has(this)) this.addEventListener("uncapturederror", (event) => errors.push(event.error.message));
  devices.add(this);
  const code = job.compiler ? compile(job.compiler, this, descriptor.code) : descriptor.code;
  const module = createShaderModule.call(this, { ...descriptor, code });
  // An application may catch the error, and go on without the shader.
  module.getCompilationInfo().then(({ messages }) => {
    errors.push(...messages.filter(({ type }) => type === "error").map((it) => `line ${it.lineNum}: ${it.message}`));
  });
  return module;
};

/** @type {Application} */
const application = await import(`./${name}.js`);
/** @type {Record<string, Outcome>} */
const outcomes = {};
for (current of (job.sample ? application.sample : Object.keys(application.cases)).filter((it) => it.match(job.only))) {
  [errors, shaders] = [[], 0];
  const values = await application.cases[current]().catch((error) => (errors.push(String(error.stack ?? error)), []));
  const tolerance = application.tolerance(current);
  outcomes[current] = { values: Array.from(values, String), tolerance, shaders, error: errors[0] ?? "" };
}
writeFileSync(job.report, JSON.stringify(outcomes));
process.exit(0);
