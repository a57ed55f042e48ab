// Turns a launch into the contents of bindings, and those back into its arrays. The layout itself is Rust's.

import { failure, WarplineError } from "./error.js";
import { guarded } from "./instance.js";
import { bytesOf, scalar, signed, toJson, triple } from "./values.js";
import { Dispatch } from "./wasm/warpline.js";
import { execute } from "./webgpu.js";

/** @import { Argument, Artifact, KernelInfo, Launch, ParamInfo } from "./api.js" */

/** @type {typeof import("./api.js").launch} */
export async function launch(device, artifact, request) {
  const kernel = findKernel(artifact, request.kernel);
  /** @type {Uint8Array[]} */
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

  const json = toJson(description);
  /** @type {<T>(use: (dispatch: Dispatch) => T) => T} */
  const withDispatch = (use) => {
    // None is kept while the GPU works, since another call may replace the instance meanwhile.
    return guarded(() => {
      const dispatch = new Dispatch(JSON.stringify(artifact.reflection), json);
      for (const bytes of buffers) dispatch.addBuffer(bytes);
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
  const written = await execute(device, { artifact, kernel, grid: description.grid, ...bindings });
  const { printed, errors } = withDispatch((dispatch) => {
    for (const bytes of written) dispatch.addContents(bytes ?? new Uint8Array());
    const outcome = JSON.parse(dispatch.finish());
    if (outcome.errors.length === 0) buffers.forEach((bytes, position) => bytes.set(dispatch.takeBuffer(position)));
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

/**
 * @param {ParamInfo | undefined} param None for an argument too many, which the launch's check then reports.
 * @param {Argument} argument
 * @param {Uint8Array[]} buffers Gains those that the argument names.
 * @returns {{ buffer: number } | { value: { bytes: number[], buffers: number[][] } }}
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
 * @param {ArrayBufferView} view
 * @param {string} what
 * @param {Uint8Array[]} buffers
 * @returns {number} Its position among the buffers, where equal ranges of memory are one buffer.
 */
function enlist(view, what, buffers) {
  const bytes = bytesOf(view, what);
  const [start, end] = [bytes.byteOffset, bytes.byteOffset + bytes.length];
  const position = buffers.findIndex(({ buffer, byteOffset, length }) => {
    return buffer === bytes.buffer && Math.max(start, byteOffset) < Math.min(end, byteOffset + length);
  });
  if (position < 0) return buffers.push(bytes) - 1;
  if (buffers[position].byteOffset === start && buffers[position].length === bytes.length) return position;
  throw failure(`${what} overlaps an earlier one in part`, "pass the same range for both, or a copy");
}
