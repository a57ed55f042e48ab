// Runs dispatches on a WebGPU device, and copies buffers to and from it.

import { text } from "./compile.js";
import { failure, WarplineError } from "./error.js";
import { bytesOf } from "./values.js";

/** @import { Artifact, BindingInfo, Buffer, KernelInfo } from "./api.js" */

/** @typedef {{ buffer: GPUBuffer, offset: number, size: number }} Resident A range of a buffer on the device. */
/** @typedef {{ pipeline: GPUComputePipeline, layouts: GPUBindGroupLayout[] }} Pipeline */

/**
 * @typedef {object} Job
 * @property {Artifact} artifact
 * @property {KernelInfo} kernel
 * @property {Record<string, number>} constants Each override's value, by its name or id.
 * @property {(Resident | undefined)[]} resident The bindings that are on the device already.
 * @property {Uint8Array[]} contents The bytes of the others.
 * @property {number[]} grid
 */

// Node's implementations of WebGPU need not define the globals that name these.
const [MAP_READ, COPY_SRC, COPY_DST, UNIFORM, STORAGE] = [0x1, 0x4, 0x8, 0x40, 0x80];
const COMPUTE = 0x4;

/** WebGPU's name for each feature that a reflection may require. */
const FEATURES = new Map([
  ["f16", "shader-f16"],
  ["subgroups", "subgroups"],
]);

/** The pipelines of one artifact that are kept. */
const MAX_PIPELINES = 256;

/** @type {WeakMap<GPUDevice, WeakMap<Uint8Array, Map<string, Pipeline>>>} By device, code, and kernel with constants. */
const pipelines = new WeakMap();

/**
 * @param {Buffer} value
 * @returns {Resident | null} Null unless it is on the device.
 */
export function asResident(value) {
  if (typeof value !== "object" || value === null || ArrayBuffer.isView(value)) return null;
  const { buffer, offset = 0, size } = /** @type {GPUBufferBinding} */ ("mapAsync" in value ? { buffer: value } : value);
  return typeof buffer?.mapAsync === "function" ? { buffer, offset, size: size ?? buffer.size - offset } : null;
}

/** @type {typeof import("./api.js").upload} */
export function upload(device, data) {
  const bytes = bytesOf(data, "the data");
  const size = Math.max(4, Math.ceil(bytes.length / 4) * 4);
  const buffer = device.createBuffer({ size, usage: STORAGE | UNIFORM | COPY_SRC | COPY_DST, mappedAtCreation: true });
  new Uint8Array(buffer.getMappedRange()).set(bytes);
  buffer.unmap();
  return buffer;
}

/** @type {typeof import("./api.js").download} */
export async function download(device, buffer) {
  const [bytes] = await readBack(device, (create) => {
    const [encoder, copy] = [device.createCommandEncoder(), create(buffer.size, MAP_READ | COPY_DST)];
    encoder.copyBufferToBuffer(buffer, 0, copy, 0, buffer.size);
    device.queue.submit([encoder.finish()]);
    return [copy];
  });
  return /** @type {Uint8Array<ArrayBuffer>} */ (bytes).buffer;
}

/**
 * @param {GPUDevice} device
 * @param {Job} job
 * @returns {Promise<(Uint8Array | null)[]>} What is then in each binding that the host supplied and the kernel may write.
 */
export async function execute(device, job) {
  checkDevice(device, job);
  const byCode = pipelines.get(device) ?? new WeakMap();
  const kept = byCode.get(job.artifact.code) ?? new Map();
  pipelines.set(device, byCode.set(job.artifact.code, kept));
  const key = JSON.stringify([job.kernel.name, Object.entries(job.constants).map(([id, n]) => [id, n, 1 / n > 0])]);
  try {
    return await readBack(device, (create) => {
      if (kept.size >= MAX_PIPELINES) kept.clear();
      if (!kept.has(key)) kept.set(key, makePipeline(device, job));
      return submit(device, job, kept.get(key), create);
    });
  } catch (error) {
    // Only the making of a pipeline says what is wrong with it.
    kept.delete(key);
    throw error;
  }
}

/**
 * Submits work at once. It waits for the work only if that leaves something for the host.
 * @param {GPUDevice} device
 * @param {(create: (size: number, usage: number) => GPUBuffer) => (GPUBuffer | null)[]} work Gives buffers to map.
 * @returns {Promise<(Uint8Array | null)[]>} Their bytes.
 */
async function readBack(device, work) {
  /** @type {GPUBuffer[]} */
  const created = [];
  /** @type {(size: number, usage: number) => GPUBuffer} */
  const create = (size, usage) => created[created.push(device.createBuffer({ size, usage })) - 1];
  try {
    const copies = await catching(device, () => work(create));
    await Promise.all(copies.map((copy) => copy?.mapAsync(MAP_READ)));
    return copies.map((copy) => copy && new Uint8Array(copy.getMappedRange()).slice());
  } catch (error) {
    throw error instanceof WarplineError ? error : failure(`WebGPU failed: ${error}`);
  } finally {
    for (const buffer of created) buffer.destroy();
  }
}

/**
 * @param {GPUDevice} device
 * @param {Job} job
 * @returns {void}
 */
function checkDevice(device, { artifact, kernel }) {
  for (const feature of artifact.reflection.requires.flatMap((name) => FEATURES.get(name) ?? [])) {
    if (!device.features.has(feature)) {
      throw failure(`the code needs ${feature}, which the device lacks`, "ask for it in `requiredFeatures`");
    }
  }
  const size = kernel.subgroup_size;
  if (size !== null && (device.adapterInfo?.subgroupMinSize !== size || device.adapterInfo.subgroupMaxSize !== size)) {
    throw failure(`\`${kernel.name}\` is right only for a subgroup size of ${size}, which the device does not promise`);
  }
}

/**
 * Runs `action`, and fails with the first error that it causes on the device.
 * @template T
 * @param {GPUDevice} device
 * @param {() => T} action
 * @returns {Promise<T>}
 */
async function catching(device, action) {
  /** @type {GPUErrorFilter[]} */
  const filters = ["internal", "out-of-memory", "validation"];
  for (const filter of filters) device.pushErrorScope(filter);
  // The action runs at once and every scope is popped before any wait, so that launches can overlap.
  const result = (async () => action())();
  const [value, ...errors] = await Promise.all([result, ...filters.map(() => device.popErrorScope())]);
  const error = errors.find((error) => error !== null);
  if (error) throw failure(`WebGPU failed: ${error.message.trim()}`);
  return value;
}

/**
 * @param {BindingInfo} info
 * @returns {GPUBufferBindingType}
 */
function bindingType({ role, read_only }) {
  if (role === "uniforms" || role === "uniform_buffer") return "uniform";
  return read_only ? "read-only-storage" : "storage";
}

/**
 * The layouts are spelt out, as automatic ones would drop a binding that the code never uses.
 * @param {GPUDevice} device
 * @param {Job} job
 * @returns {Pipeline}
 */
function makePipeline(device, { artifact, kernel, constants, contents }) {
  const buffers = kernel.bindings.filter(({ role }) => role !== "push_constants");
  const layouts = Array.from({ length: Math.max(0, ...buffers.map(({ group }) => group + 1)) }, (_, index) => {
    const members = buffers.filter(({ group }) => group === index);
    const entries = members.map((info) => ({ binding: info.binding, visibility: COMPUTE, buffer: { type: bindingType(info) } }));
    return device.createBindGroupLayout({ entries });
  });
  const immediateSize = contents[kernel.bindings.findIndex(({ role }) => role === "push_constants")]?.length;
  const layout = { bindGroupLayouts: layouts, immediateSize };
  const pipeline = device.createComputePipeline({
    layout: device.createPipelineLayout(layout),
    compute: { module: device.createShaderModule({ code: text(artifact) }), entryPoint: kernel.entry_point, constants },
  });
  return { pipeline, layouts };
}

/**
 * @param {GPUDevice} device
 * @param {Job} job
 * @param {Pipeline} pipeline
 * @param {(size: number, usage: number) => GPUBuffer} create
 * @returns {(GPUBuffer | null)[]} A copy that can be mapped of each binding that the host supplied and the kernel may write.
 */
function submit(device, { kernel, resident, contents, grid }, { pipeline, layouts }, create) {
  const encoder = device.createCommandEncoder();
  const pass = encoder.beginComputePass();
  pass.setPipeline(pipeline);
  const entries = layouts.map(() => /** @type {GPUBindGroupEntry[]} */ ([]));
  const written = kernel.bindings.map((info, position) => {
    const [type, bytes] = [bindingType(info), /** @type {Uint8Array<ArrayBuffer>} */ (contents[position])];
    if (info.role === "push_constants") {
      pass.setImmediates(0, bytes);
      return null;
    }
    const own = resident[position];
    const resource = own ?? { buffer: create(bytes.length, (type === "uniform" ? UNIFORM : STORAGE) | COPY_SRC | COPY_DST) };
    if (!own) device.queue.writeBuffer(resource.buffer, 0, bytes);
    entries[info.group].push({ binding: info.binding, resource });
    return !own && type === "storage" ? resource.buffer : null;
  });
  layouts.forEach((layout, index) => pass.setBindGroup(index, device.createBindGroup({ layout, entries: entries[index] })));
  pass.dispatchWorkgroups(grid[0], grid[1], grid[2]);
  pass.end();
  const copies = written.map((buffer) => {
    if (buffer === null) return null;
    const copy = create(buffer.size, MAP_READ | COPY_DST);
    encoder.copyBufferToBuffer(buffer, 0, copy, 0, buffer.size);
    return copy;
  });
  device.queue.submit([encoder.finish()]);
  return copies;
}
