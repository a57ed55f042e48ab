// The package in Node: its API, its size, and its tarball.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { compile, init, link, text, WarplineError } from "../lib/index.js";

/** @import { Diagnostic, Input, Target } from "../lib/api.js" */

const root = fileURLToPath(new URL("..", import.meta.url));

/** @type {(name: string) => Input} */
const example = (name) => ({ name, source: readFileSync(join(root, "playground/examples", name)) });

const main = {
  name: "main.wir",
  source: `wir 1
declare func @twice(i32) -> i32
kernel @fill(%n: i32, %out: ptr) {
  %value = call @twice(%n)
  store %out, %value
  return
}`,
};
const twice = { name: "twice.ll", source: "define i32 @twice(i32 %x) {\n  %y = shl i32 %x, 1\n  ret i32 %y\n}" };

/**
 * @param {() => unknown} action
 * @returns {Diagnostic} Its first error.
 */
function refusal(action) {
  try {
    action();
  } catch (error) {
    assert.ok(error instanceof WarplineError, String(error));
    return error.diagnostics[0];
  }
  assert.fail("it succeeded");
}

const beforeInit = refusal(() => link([main]));
await init();

test("a call before init says so", () => {
  assert.equal(beforeInit.help, "await init() first");
});

test("every example compiles for every target", () => {
  /** @type {[Target, RegExp][]} */
  const entries = [
    ["wgsl", /@compute/],
    ["spirv", /OpEntryPoint GLCompute/],
    ["msl", /kernel/],
    ["ptx", /\.entry/],
  ];
  for (const { files } of JSON.parse(readFileSync(join(root, "playground/examples/index.json"), "utf8"))) {
    for (const [target, entry] of entries) {
      for (const optimize of [false, true])
        assert.match(text(compile(files.map(example), { target, optimize })), entry);
    }
  }
});

test("inputs, libraries and linked text give one program", () => {
  const options = { target: /** @type {const} */ ("wir"), specialize: { n: 21 } };
  const linked = { name: "linked.wir", source: link([main, twice]) };
  assert.match(text(compile([main, twice], options)), /store .*, i32 42/);
  assert.match(text(compile([main], { ...options, libraries: [twice] })), /store .*, i32 42/);
  assert.match(text(compile([linked], options)), /store .*, i32 42/);
  assert.match(link([main], { libraries: [twice], internalize: true }), /internal func @twice/);
});

test("a constant of -0 keeps its sign", () => {
  const source = "wir 1\nkernel @k(%x: f32, %out: ptr) {\n  store %out, %x\n  return\n}";
  assert.match(text(compile([{ name: "k.wir", source }], { target: "wir", specialize: { x: -0 } })), /f32 -0/);
});

test("SPIR-V is read back", () => {
  const { code } = compile([example("julia.wgsl")], { target: "spirv" });
  assert.match(text(compile([{ name: "julia.spv", source: code }], { target: "ptx" })), /\.entry julia/);
});

test("the deepest WGSL that is allowed fits the stack", () => {
  const source = `fn f(x: u32) -> u32 { return ${"abs(".repeat(255)}x${")".repeat(255)}${" + x".repeat(8000)}; }`;
  assert.match(link([{ name: "deep.wgsl", source }]), /func @f/);
});

test("the reflection follows the options", () => {
  const [kernel] = compile([main, twice], { target: "wgsl", workgroupSize: [8, 4] }).reflection.kernels;
  assert.deepEqual(
    kernel.workgroup_size,
    [8, 4, 1].map((value) => ({ value, id: null })),
  );
  assert.deepEqual(
    kernel.bindings.map(({ role }) => role),
    ["buffer", "uniforms"],
  );
  assert.match(text(compile([main, twice], { target: "ptx", profile: { sm: 90 } })), /\.target sm_90/);
});

test("errors and remarks have places", () => {
  const broken = { name: "broken.wir", source: main.source.replace("store", "stare") };
  const { severity, message, place } = refusal(() => compile([broken], { target: "wgsl" }));
  assert.deepEqual([severity, place], ["error", { file: "broken.wir", line: 5, column: 3 }]);
  assert.match(message, /stare/);
  const { remarks } = compile([example("co_generator.ll")], { target: "wgsl", remarks: true });
  assert.ok(remarks.some(({ severity, place }) => severity === "remark" && place?.file === "co_generator.ll"));
});

test("wrong options and inputs are refused by name", () => {
  /** @type {[any, any, RegExp][]} */
  const calls = [
    [[main], undefined, /missing field `target`$/],
    [[main], { target: "hlsl" }, /`hlsl`/],
    [[main], { target: "ptx", fastmath: true }, /`fastmath`/],
    [[main], { target: "ptx", profile: { sm: 20 } }, /`sm`/],
    [[main], { target: "wgsl", workgroupSize: 0 }, /`workgroupSize`/],
    [[main], { target: "wgsl", heapBytes: NaN }, /`heapBytes`/],
    [main.source, { target: "wgsl" }, /array of \{ name, source \}/],
    [[{ name: "k.wir" }], { target: "wgsl" }, /source of `k.wir`/],
  ];
  for (const [inputs, options, cause] of calls) assert.match(refusal(() => compile(inputs, options)).message, cause);
});

test("the WebAssembly is at most 2 MB gzipped", (t) => {
  const { length } = gzipSync(readFileSync(join(root, "lib/wasm/warpline_bg.wasm")));
  t.diagnostic(`${length} bytes`);
  assert.ok(length <= 2_000_000, `it has ${length} bytes`);
});

test("the tarball, installed in an empty folder, compiles a kernel", (t) => {
  const folder = mkdtempSync(join(tmpdir(), "warpline-"));
  t.after(() => rmSync(folder, { recursive: true }));
  /** @type {(program: string, ...words: string[]) => string} */
  const run = (program, ...words) => execFileSync(program, words, { cwd: folder, encoding: "utf8" }).trim();
  const tarball = run("npm", "pack", "--silent", root);
  run("npm", "install", "--offline", "--no-audit", "--prefix", ".", `./${tarball}`);
  const program = `import { compile, init, text } from "warpline";
    await init();
    console.log(text(compile(${JSON.stringify([main, twice])}, { target: "ptx" })));`;
  writeFileSync(join(folder, "use.mjs"), program);
  assert.match(run(process.execPath, "use.mjs"), /\.entry fill/);

  writeFileSync(join(folder, "use.mts"), program);
  run(
    process.execPath,
    join(root, "node_modules/typescript/bin/tsc"),
    "--strict",
    "--noEmit",
    "--module",
    "nodenext",
    "use.mts",
  );
});
