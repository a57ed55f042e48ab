// The one WebAssembly instance, and the way into it.

import { failure, WarplineError } from "./error.js";
import instantiate, { __wbg_reset_state as replaceInstance } from "./wasm/warpline.js";

/** @type {Promise<unknown> | undefined} */
let loading;
let loaded = false;

/** @type {typeof import("./api.js").init} */
export async function init(wasm = new URL("./wasm/warpline_bg.wasm", import.meta.url)) {
  // Node cannot fetch a file. An import of its module would trouble bundlers.
  const isFile = wasm instanceof URL && wasm.protocol === "file:";
  const files = isFile ? globalThis.process?.getBuiltinModule("node:fs/promises") : undefined;
  try {
    await (loading ??= instantiate({ module_or_path: files?.readFile(/** @type {URL} */ (wasm)) ?? wasm }));
    loaded = true;
  } finally {
    if (!loaded) loading = undefined;
  }
}

/**
 * Runs calls into WebAssembly, and turns whatever they throw into a `WarplineError`.
 * @template T
 * @param {() => T} calls
 * @returns {T}
 */
export function guarded(calls) {
  if (!loaded) throw failure("the compiler is not loaded", "await init() first");
  try {
    return calls();
  } catch (thrown) {
    if (typeof thrown === "string") throw new WarplineError(JSON.parse(thrown));
    // After a panic, or with no memory or stack left, the instance's state cannot be trusted.
    replaceInstance();
    throw failure(`internal error: ${thrown}`, "unless the input is too large for WebAssembly, please report this");
  }
}
