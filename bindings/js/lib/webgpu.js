// Runs one dispatch on a WebGPU device.

import { text } from "./compile.js";
import { failure, WarplineError } from "./error.js";

/** @import { Artifact, BindingInfo, KernelInfo } from "./api.js" */

/**
 * @typedef {object} Job
 * @property {Artifact} artifact
 * @property {KernelInfo} kernel
 * @property {Record<string, number>} constants Each override's value, by its name or id.
 * @property {Uint8Array[]} contents The bytes of each binding.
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

/**
 * @param {GPUDevice} device
 * @param {Job} job
 * @returns {Promise<(Uint8Array | null)[]>} What is then in each binding that the kernel may write.
 */
export async function execute(device, job) {
  checkDevice(device, job);
  /** @type {GPUBuffer[]} */
  const created = [];
  /** @type {(size: number, usage: number) => GPUBuffer} */
  const create = (size, usage) => created[created.push(device.createBuffer({ size, usage })) - 1];
  try {
    const copies = await catching(device, () => submit(device, job, create));
    await Promise.all([device.queue.onSubmittedWorkDone(), ...copies.map((copy) => copy?.mapAsync(MAP_READ))]);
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
 * @param {GPUDevice} device
 * @param {Job} job
 * @param {(size: number, usage: number) => GPUBuffer} create
 * @returns {(GPUBuffer | null)[]} A copy that can be mapped of each binding that the kernel may write.
 */
function submit(device, { artifact, kernel, constants, contents, grid }, create) {
  const bindings = kernel.bindings.map((info, position) => {
    const type = bindingType(info);
    const buffer = create(contents[position].length, (type === "uniform" ? UNIFORM : STORAGE) | COPY_SRC | COPY_DST);
    device.queue.writeBuffer(buffer, 0, /** @type {Uint8Array<ArrayBuffer>} */ (contents[position]));
    return { group: info.group, binding: info.binding, type, buffer };
  });
  // The layouts are spelt out, as automatic ones would drop a binding that the code never uses.
  const groups = Array.from({ length: Math.max(0, ...bindings.map(({ group }) => group + 1)) }, (_, index) => {
    const members = bindings.filter(({ group }) => group === index);
    const slots = members.map(({ binding, type }) => ({ binding, visibility: COMPUTE, buffer: { type } }));
    const layout = device.createBindGroupLayout({ entries: slots });
    const entries = members.map(({ binding, buffer }) => ({ binding, resource: { buffer } }));
    return { layout, group: device.createBindGroup({ layout, entries }) };
  });
  const pipeline = device.createComputePipeline({
    layout: device.createPipelineLayout({ bindGroupLayouts: groups.map(({ layout }) => layout) }),
    compute: { module: device.createShaderModule({ code: text(artifact) }), entryPoint: kernel.entry_point, constants },
  });

  const encoder = device.createCommandEncoder();
  const pass = encoder.beginComputePass();
  pass.setPipeline(pipeline);
  groups.forEach(({ group }, index) => pass.setBindGroup(index, group));
  pass.dispatchWorkgroups(grid[0], grid[1], grid[2]);
  pass.end();
  const copies = bindings.map(({ type, buffer }) => {
    if (type !== "storage") return null;
    const copy = create(buffer.size, MAP_READ | COPY_DST);
    encoder.copyBufferToBuffer(buffer, 0, copy, 0, buffer.size);
    return copy;
  });
  device.queue.submit([encoder.finish()]);
  return copies;
}
