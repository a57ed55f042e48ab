import { failure } from "./error.js";
import { guarded } from "./instance.js";
import { bytesOf, signed, toJson } from "./values.js";
import { Build, disassemble } from "./wasm/warpline.js";

/** @import { Input, Options } from "./api.js" */

/** @type {typeof import("./api.js").compile} */
export function compile(inputs, options) {
  const { libraries = [], ...rest } = options ?? {};
  const settings = encodeSettings(rest);
  return withBuild(inputs, libraries, (build) => {
    const compiled = build.compile(settings);
    const { code, reflection, remarks } = compiled;
    compiled.free();
    return { code, reflection: JSON.parse(reflection), remarks: JSON.parse(remarks) };
  });
}

/** @type {typeof import("./api.js").link} */
export function link(inputs, options) {
  const { libraries = [], ...rest } = options ?? {};
  const settings = encodeSettings({ ...rest, target: "wir" });
  return withBuild(inputs, libraries, (build) => build.link(settings));
}

/** @type {typeof import("./api.js").text} */
export function text({ code, reflection }) {
  return reflection.target === "spirv" ? guarded(() => disassemble(code)) : new TextDecoder().decode(code);
}

/**
 * @param {Partial<Options>} options
 * @returns {string}
 */
function encodeSettings(options) {
  const constants = Object.entries(options.specialize ?? {}).map(([name, value]) => [name, signed(value)]);
  return toJson({ ...options, specialize: Object.fromEntries(constants) });
}

/**
 * @template T
 * @param {Input[]} inputs
 * @param {Input[]} libraries
 * @param {(build: Build) => T} finish Uses the build up.
 * @returns {T}
 */
function withBuild(inputs, libraries, finish) {
  const files = [...encode(inputs, false), ...encode(libraries, true)];
  return guarded(() => {
    const build = new Build();
    for (const { name, bytes, isLibrary } of files) build.add(name, bytes, isLibrary);
    return finish(build);
  });
}

/**
 * @param {Input[]} inputs
 * @param {boolean} isLibrary
 * @returns {{ name: string, bytes: Uint8Array, isLibrary: boolean }[]}
 */
function encode(inputs, isLibrary) {
  if (!Array.isArray(inputs) || !inputs.every((input) => typeof input?.name === "string")) {
    throw failure(`the ${isLibrary ? "libraries" : "inputs"} must be an array of { name, source }`);
  }
  return inputs.map(({ name, source }) => {
    const what = `the source of \`${name}\`, if it is no string,`;
    return {
      name,
      bytes: typeof source === "string" ? new TextEncoder().encode(source) : bytesOf(source, what),
      isLibrary,
    };
  });
}
