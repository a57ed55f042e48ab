// Turns a launch into the contents of bindings, and those back into its arrays. The layout itself is Rust's.

import { failure, WarplineError } from "./error.js";
import { guarded } from "./instance.js";
import { bytesOf, scalar, signed, toJson, triple } from "./values.js";
import { Dispatch } from "./wasm/warpline.js";
import { asResident, execute } from "./webgpu.js";

/** @import { Argument, Artifact, Buffer, KernelInfo, Launch, ParamInfo } from "./api.js" */
/** @import { Resident } from "./webgpu.js" */

/** @type {typeof import("./api.js").launch} */
export async function launch(device, artifact, request) {
  const kernel = findKernel(artifact, request.kernel);
  /** @type {(Uint8Array | Resident)[]} */
  const buffers = [];
  const description = {
    kernel: kernel.name,
    grid: triple(request.grid, "grid"),
    block: triple(request.block ?? fixedBlock(kernel), "block"),
    sharedBytes: request.sharedBytes ?? 0,
    args: (request.args ?? []).map((argument, position) => describe(kernel.params[position], argument, buffers)),
    overrides: Object.entries(request.overrides ?? {}).map(([key, value]) => [key, signed(Number(value))]),
  };
  const globals = Object.entries(request.globals ?? {}).map(([name, view]) => {
    return { name, bytes: bytesOf(view, `global \`${name}\``) };
  });

  const resident = residentBindings(kernel, description.args, buffers);
  // The layout needs no contents of a buffer that is on the device, only that it is as large as its source declares.
  const declared = Math.max(4, ...kernel.params.map(({ role }) => (role?.kind === "binding" ? role.min_size : 0)));
  const contents = buffers.map((it) => (it instanceof Uint8Array ? it : new Uint8Array(Math.min(it.size, declared))));

  const json = toJson(description);
  /** @type {<T>(use: (dispatch: Dispatch) => T) => T} */
  const withDispatch = (use) => {
    // None is kept while the GPU works, since another call may replace the instance meanwhile.
    return guarded(() => {
      const dispatch = new Dispatch(JSON.stringify(artifact.reflection), json);
      for (const bytes of contents) dispatch.addBuffer(bytes);
      for (const { name, bytes } of globals) dispatch.addGlobal(name, bytes);
      const result = use(dispatch);
      dispatch.free();
      return result;
    });
  };

  const bindings = withDispatch((dispatch) => ({
    constants: Object.fromEntries(JSON.parse(dispatch.bind())),
    contents: kernel.bindings.map((_, position) => dispatch.takeContents(position)),
  }));
  const written = await execute(device, { artifact, kernel, grid: description.grid, resident, ...bindings });
  if (written.every((bytes) => bytes === null)) return { printed: "" };
  const { printed, errors } = withDispatch((dispatch) => {
    written.forEach((bytes, position) => dispatch.addContents(bytes ?? bindings.contents[position]));
    const outcome = JSON.parse(dispatch.finish());
    if (outcome.errors.length === 0) contents.forEach((bytes, position) => bytes.set(dispatch.takeBuffer(position)));
    return outcome;
  });
  if (errors.length > 0) throw new WarplineError(errors, printed);
  return { printed };
}

/**
 * @param {Artifact} artifact
 * @param {Launch["kernel"]} name
 * @returns {KernelInfo}
 */
function findKernel({ reflection: { target, kernels } }, name) {
  if (target !== "wgsl") throw failure(`WebGPU cannot run ${target}`, "compile for the target `wgsl`");
  const matches = kernels.filter((kernel) => name === undefined || kernel.name === name);
  if (matches.length === 1) return matches[0];
  const cause = name === undefined ? `the artifact has ${kernels.length} kernels` : `there is no kernel \`${name}\``;
  throw failure(cause, `set \`kernel\` to one of: ${kernels.map((kernel) => kernel.name).join(", ")}`);
}

/**
 * @param {KernelInfo} kernel
 * @returns {number[]}
 */
function fixedBlock({ name, workgroup_size }) {
  if (workgroup_size.some(({ id }) => id !== null))
    throw failure(`\`${name}\` has no fixed workgroup size`, "give a `block`");
  return workgroup_size.map(({ value }) => value);
}

/** @typedef {{ buffer: number } | { value: { bytes: number[], buffers: number[][] } }} Described */

/**
 * @param {KernelInfo} kernel
 * @param {Described[]} args
 * @param {(Uint8Array | Resident)[]} buffers
 * @returns {(Resident | undefined)[]} For each binding, the buffer on the device that it is.
 */
function residentBindings(kernel, args, buffers) {
  const members = kernel.bindings.map(() => /** @type {Set<Uint8Array | Resident>} */ (new Set()));
  args.forEach((arg, position) => {
    for (const [offset, buffer] of "buffer" in arg ? [[0, arg.buffer]] : arg.value.buffers) {
      const address = kernel.params[position]?.addresses.find((address) => address.offset === offset);
      if (address) members[address.binding].add(buffers[buffer]);
    }
  });
  return kernel.bindings.map(({ name, role, stride }, position) => {
    const [resident] = [...members[position]].flatMap((it) => (it instanceof Uint8Array ? [] : [it]));
    if (resident === undefined) return undefined;
    if (role === "push_constants") throw failure(`\`${name}\` is immediate data`, "pass it as a typed array");
    if (members[position].size > 1) {
      throw failure(`the binding \`${name}\` is shared by a GPUBuffer and other data`, "pass one range for all of them");
    }
    if (resident.size % stride !== 0) {
      const cause = `the buffer for \`${name}\` has ${resident.size} bytes, but its elements have ${stride}`;
      throw failure(cause, `give it a multiple of ${stride} bytes`);
    }
    return resident;
  });
}

/**
 * @param {ParamInfo | undefined} param None for an argument too many, which the launch's check then reports.
 * @param {Argument} argument
 * @param {(Uint8Array | Resident)[]} buffers Gains those that the argument names.
 * @returns {Described}
 */
function describe(param, argument, buffers) {
  if (param === undefined || argument === null) return { value: { bytes: Array(8).fill(0), buffers: [] } };
  const what = `the argument for \`${param.name}\``;
  if (typeof argument === "number" || typeof argument === "bigint" || typeof argument === "boolean") {
    return { value: { bytes: [...scalar(param, argument)], buffers: [] } };
  }
  if (typeof argument !== "object" || !("bytes" in argument)) return { buffer: enlist(argument, what, buffers) };
  const addresses = Object.entries(argument.buffers ?? {}).map(([at, view]) => [
    Number(at),
    enlist(view, what, buffers),
  ]);
  return { value: { bytes: [...bytesOf(argument.bytes, `\`bytes\` of ${what}`)], buffers: addresses } };
}

/**
 * @param {Buffer} view
 * @param {string} what
 * @param {(Uint8Array | Resident)[]} buffers
 * @returns {number} Its position among the buffers, where equal ranges of memory are one buffer.
 */
function enlist(view, what, buffers) {
  const resident = asResident(view);
  if (resident) {
    const same = buffers.findIndex((it) => {
      return !(it instanceof Uint8Array) && it.buffer === resident.buffer && it.offset === resident.offset && it.size === resident.size;
    });
    return same < 0 ? buffers.push(resident) - 1 : same;
  }
  const bytes = bytesOf(/** @type {ArrayBufferView} */ (view), what);
  const [start, end] = [bytes.byteOffset, bytes.byteOffset + bytes.length];
  const arrays = buffers.filter((it) => it instanceof Uint8Array);
  const earlier = arrays.find(({ buffer, byteOffset, length }) => {
    return buffer === bytes.buffer && Math.max(start, byteOffset) < Math.min(end, byteOffset + length);
  });
  if (earlier === undefined) return buffers.push(bytes) - 1;
  if (earlier.byteOffset === start && earlier.length === bytes.length) return buffers.indexOf(earlier);
  throw failure(`${what} overlaps an earlier one in part`, "pass the same range for both, or a copy");
}
