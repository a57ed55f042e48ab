// Compiles and runs WGSL in Dawn, Chromium's WebGPU, at the default limits.
//
//   node host.js FILE.wgsl...   compiles each file
//   node host.js                reads one Job a line as JSON, and answers each with an error text, empty on success
//                               (a line that is a string is code that is only compiled)
//
// With --raise-limits it takes the adapter's limits instead.
import { readFileSync, writeFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { parseArgs } from "node:util";
import { failureOf, openDevice } from "./device.js";

/**
 * @typedef {{ group: number, binding: number, type: GPUBufferBindingType, file: string }} Binding
 * @typedef {object} Job
 * @property {string} code
 * @property {string} entryPoint
 * @property {Record<string, number>} constants
 * @property {Binding[]} bindings Each file holds a binding's bytes, and gets them back.
 * @property {[number, number, number] | null} grid With none, the pipeline is made but not run.
 */

/** @type {(device: GPUDevice, code: string) => Promise<GPUShaderModule>} */
async function compile(device, code) {
  const module = device.createShaderModule({ code });
  const { messages } = await module.getCompilationInfo();
  if (messages.some((message) => message.type === "error")) {
    throw new Error(messages.map((m) => `line ${m.lineNum}: ${m.type}: ${m.message}`).join("\n"));
  }
  return module;
}

/** @type {(device: GPUDevice, binding: Binding) => GPUBuffer} */
function upload(device, { type, file }) {
  const bytes = new Uint8Array(readFileSync(file));
  const use = type === "uniform" ? GPUBufferUsage.UNIFORM : GPUBufferUsage.STORAGE;
  const usage = use | GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST;
  const buffer = device.createBuffer({ size: bytes.length, usage });
  device.queue.writeBuffer(buffer, 0, bytes);
  return buffer;
}

/** @type {(device: GPUDevice, buffer: GPUBuffer, file: string) => Promise<void>} */
async function download(device, buffer, file) {
  const staging = device.createBuffer({ size: buffer.size, usage: GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST });
  const encoder = device.createCommandEncoder();
  encoder.copyBufferToBuffer(buffer, 0, staging, 0, buffer.size);
  device.queue.submit([encoder.finish()]);
  await staging.mapAsync(GPUMapMode.READ);
  writeFileSync(file, new Uint8Array(staging.getMappedRange()));
  staging.destroy();
}

/** @type {(device: GPUDevice, job: Job) => Promise<void>} */
async function run(device, { code, entryPoint, constants, bindings, grid }) {
  const bound = bindings.map((binding) => ({ ...binding, buffer: upload(device, binding) }));
  const length = Math.max(0, ...bindings.map(({ group }) => group + 1));
  const groups = Array.from({ length }, (_, index) => bound.filter(({ group }) => group === index));
  const visibility = GPUShaderStage.COMPUTE;
  const bindGroupLayouts = groups.map((members) => {
    const entries = members.map(({ binding, type }) => ({ binding, visibility, buffer: { type } }));
    return device.createBindGroupLayout({ entries });
  });
  const pipeline = await device.createComputePipelineAsync({
    layout: device.createPipelineLayout({ bindGroupLayouts }),
    compute: { module: await compile(device, code), entryPoint, constants },
  });
  if (!grid) return;

  const encoder = device.createCommandEncoder();
  const pass = encoder.beginComputePass();
  pass.setPipeline(pipeline);
  groups.forEach((members, index) => {
    const entries = members.map(({ binding, buffer }) => ({ binding, resource: { buffer } }));
    pass.setBindGroup(index, device.createBindGroup({ layout: bindGroupLayouts[index], entries }));
  });
  pass.dispatchWorkgroups(...grid);
  pass.end();
  device.queue.submit([encoder.finish()]);
  for (const { buffer, file } of bound) {
    await download(device, buffer, file);
    buffer.destroy();
  }
}

const { values, positionals: files } = parseArgs({ options: { "raise-limits": { type: "boolean" } }, allowPositionals: true });
const device = await openDevice({ raiseLimits: values["raise-limits"] });
let status = 0;
for (const file of files) {
  const failure = await failureOf(device, () => compile(device, readFileSync(file, "utf8")));
  console.log(`${file}: ${failure || "ok"}`);
  status ||= Number(failure !== "");
}
if (files.length === 0) {
  const { subgroupMinSize, subgroupMaxSize } = device.adapterInfo;
  const description = {
    subgroupSize: subgroupMinSize === subgroupMaxSize ? subgroupMinSize : null,
    f16: device.features.has("shader-f16"),
    maxStorageBuffers: device.limits.maxStorageBuffersPerShaderStage,
    maxSharedBytes: device.limits.maxComputeWorkgroupStorageSize,
  };
  console.log(JSON.stringify(description));
  for await (const line of createInterface({ input: process.stdin })) {
    const job = JSON.parse(line);
    const action = () => (typeof job === "string" ? compile(device, job) : run(device, job));
    console.log(JSON.stringify(await failureOf(device, action)));
  }
}
process.exit(status);
