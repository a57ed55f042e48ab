// The playground and `launch`, in the headless Chromium that CHROMIUM names.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { after, afterEach, before, test } from "node:test";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";

/** @import { Browser, Page } from "playwright-core" */

const FLAGS = ["--enable-unsafe-webgpu", "--use-webgpu-adapter=swiftshader", "--disable-quic", "--disable-sync"];
/** Far longer than any step takes, even on a busy machine. */
const timeout = 300_000;

const server = spawn(process.execPath, [fileURLToPath(new URL("../playground/serve.js", import.meta.url)), "0"]);
/** @type {Browser | undefined} */
let browser;
/** @type {Page} */
let page;
let address = "";
/** @type {string[]} */
const faults = [];

before(async () => {
  const [announcement] = await once(server.stdout, "data");
  address = String(announcement)
    .replace(/.*http/, "http")
    .trim();
  browser = await chromium.launch({ executablePath: process.env.CHROMIUM, args: FLAGS, timeout });
  page = await browser.newPage();
  page.setDefaultTimeout(timeout);
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("request", (request) => request.url().startsWith(new URL(address).origin) || faults.push(request.url()));
});
afterEach(() => assert.deepEqual(faults.splice(0), []));
after(async () => {
  server.kill();
  await browser?.close();
});

/** @returns {Promise<string>} What the page shows once the launch has ended. */
async function results() {
  return (await page.locator('#results[aria-busy="false"]').textContent()) ?? "";
}

/**
 * @param {string} id
 * @returns {Promise<void>}
 */
async function openExample(id) {
  await page.goto(`${address}?${id}#${id}`);
  assert.match(await results(), /^Ran /);
  assert.match((await page.textContent("#status")) ?? "", /^Four targets compiled/);
}

/** @type {(name: string) => Promise<number[]>} */
const cells = async (name) =>
  (await page.locator(`figure[data-name="${name}"] .cells span`).allTextContents()).map(Number);

/** @returns {Promise<number[]>} The picture's RGBA bytes. */
function pixels() {
  return page.locator("canvas").evaluate((/** @type {HTMLCanvasElement} */ canvas) => {
    return [...(canvas.getContext("2d")?.getImageData(0, 0, canvas.width, canvas.height).data ?? [])];
  });
}

/**
 * Fills in the form and runs.
 * @param {string} grid
 * @param {string[]} args
 * @returns {Promise<string>}
 */
async function run(grid, args) {
  await page.fill("#grid", grid);
  for (const [position, text] of args.entries()) await page.locator("#arguments input").nth(position).fill(text);
  await page.click("#run");
  return results();
}

test("mandelbrot gives every count, as numbers and as a picture", async () => {
  /** @type {(a: number, b: number) => number} */
  const times = (a, b) => Number((BigInt(a) * BigInt(b)) >> 24n) | 0;
  const [n, limit, step] = [32, 100, (3 << 24) / 32];
  const counts = Array.from({ length: n * n }, (_, i) => {
    const [cx, cy] = [(i % n) * step - (2 << 24), Math.floor(i / n) * step - (3 << 23)];
    let [x, y, count] = [0, 0, 0];
    for (; count < limit && times(x, x) + times(y, y) <= 4 << 24; count++) {
      [x, y] = [times(x, x) - times(y, y) + cx, 2 * times(x, y) + cy];
    }
    return count;
  });
  await openExample("mandelbrot");
  await run("2,2", ["32", "100", "zeros:u32:1024"]);
  assert.deepEqual(await cells("out"), counts);

  await run("2,2", ["32", "100", "zeros:u32:32x32"]);
  const least = Math.min(...counts);
  const greys = counts.map((count) => Math.round(((count - least) / (limit - least)) * 255));
  assert.deepEqual(
    await pixels(),
    greys.flatMap((grey) => [grey, grey, grey, 255]),
  );
});

test("co_generator sums each Collatz sequence", async () => {
  const sums = Array.from({ length: 64 }, (_, n) => {
    let sum = 0;
    while (n > 1) sum += n = n % 2 ? 3 * n + 1 : n / 2;
    return sum;
  });
  await openExample("co_generator");
  assert.deepEqual(await cells("out"), sums);
  assert.match((await page.textContent("#problems")) ?? "", /frame/);
  await page.getByRole("button", { name: "PTX" }).click();
  assert.match((await page.textContent("#output-lines")) ?? "", /\.entry co_generator/);
});

test("WGSL is linked with other languages", async () => {
  await openExample("linked");
  assert.deepEqual(await cells("verdicts"), [1, 0, 1, 1, 0]);
  assert.match(await results(), /4294967291 is probably prime/);
});

test("WGSL keeps its groups, uniforms and overrides", async () => {
  await openExample("julia");
  const source = `@group(1) @binding(3) var<uniform> bias: u32;
    @group(0) @binding(1) var<storage, read_write> out: array<u32>;
    override gain = 2u;
    @compute @workgroup_size(3) fn main(@builtin(local_invocation_index) i: u32) {
      out[i] = bias + gain * i + arrayLength(&out);
    }`;
  await page.fill("#text", source);
  await page.getByLabel("bias").fill("list:u32:100");
  await page.getByLabel("out ptr").fill("zeros:u32:3");
  await page.getByLabel("gain").fill("10");
  assert.match(await run("1", []), /^Ran main/);
  assert.deepEqual(await cells("out"), [103, 113, 123]);
});

test("printed text and a trap are shown", async () => {
  await openExample("messages");
  assert.match(await results(), /5 squared is 25/);
  assert.match(await run("1", ["5"]), /4 squared is 16[^]*messages.wir:17:3.*thread 5 is past the limit of 5/);
  assert.match(await run("1", ["2.5"]), /`limit` is i32, but was given 2.5/);
});

test("an error shows at its line, and markup stays text", async () => {
  const markup = "<img src=x id=planted>";
  await openExample("ripples");
  await page.fill("#text", `wir 1\n; ${markup}\nkernel @k() {\n  call @"${markup}"()\n  return\n}`);
  assert.equal(await page.locator('.line[data-severity="error"]').textContent(), `  call @"${markup}"()`);
  assert.ok((await page.textContent("#problems"))?.includes(markup));
  assert.ok(await page.isDisabled("#run"));

  await page.fill("#text", `wir 1\nkernel @k() workgroup_size(1, 1, 1) {\n  print "${markup}"\n  return\n}`);
  assert.ok((await run("1", [])).endsWith(markup));
  assert.equal(await page.locator("#planted, [data-severity=error]").count(), 0);
});

test("launch passes structs, globals, views and one array twice", async () => {
  const source = `wir 1
    global @seed size(4) align(4) externally_initialized = zero
    kernel @mix(%slice: ptr by_value(16, 8), %wide: i64, %to: ptr, %from: ptr) {
      %data: ptr = load %slice
      %count: i32 = load %slice + 8
      %seed: i32 = load @seed
      %sum = add %count, %seed
      store %data, %sum
      store %to, %wide
      %low: i32 = load %from
      store %to + 8, %low
      return
    }`;
  await page.goto(address);
  const outcome = await page.evaluate(async (source) => {
    const { compile, init, launch } = await import("../lib/index.js");
    await init();
    const device = /** @type {GPUDevice} */ (await (await navigator.gpu.requestAdapter())?.requestDevice());
    const artifact = compile([{ name: "mix.wir", source }], { target: "wgsl", sharedBindings: [[2, 3]] });
    const memory = new Int32Array(6);
    const slice = { bytes: Int32Array.of(0, 0, 40, 0), buffers: { 0: memory.subarray(1, 2) } };
    const attempt = (/** @type {Int32Array} */ from, block = 1) => {
      const args = [slice, -2n, memory.subarray(2, 5), from];
      return launch(device, artifact, { grid: 1, block, args, globals: { seed: Int32Array.of(2) } }).catch(String);
    };
    const attempts = [attempt(memory.subarray(2, 5)), attempt(memory.subarray(3)), attempt(new Int32Array(1), 5000)];
    return { ends: await Promise.all(attempts), memory: [...memory] };
  }, source);
  assert.deepEqual(outcome.ends[0], { printed: "" });
  assert.deepEqual(outcome.memory, [0, 42, -2, -1, -2, 0]);
  assert.match(String(outcome.ends[1]), /`from` overlaps an earlier one/);
  assert.match(String(outcome.ends[2]), /WebGPU failed: .*5000/);
});

test("launch leaves a GPUBuffer on the device, and makes its pipeline once", async () => {
  const source = readFileSync(new URL("../../../examples/saxpy.wir", import.meta.url), "utf8");
  await page.goto(address);
  const outcome = await page.evaluate(async (source) => {
    const { compile, download, init, launch, upload } = await import("../lib/index.js");
    await init();
    const device = /** @type {GPUDevice} */ (await (await navigator.gpu.requestAdapter())?.requestDevice());
    const [make, counts] = [device.createComputePipeline.bind(device), { pipelines: 0 }];
    device.createComputePipeline = (descriptor) => (counts.pipelines++, make(descriptor));
    const artifact = compile([{ name: "saxpy.wir", source }], { target: "wgsl", workgroupSize: 2 });
    const [x, y, z] = [upload(device, Float32Array.of(1, 2)), upload(device, new Float32Array(66)), Float32Array.of(5, 6)];
    const saxpy = (/** @type {import("../lib/api.js").Buffer[]} */ ...arrays) =>
      launch(device, artifact, { grid: 1, args: [2, 2, ...arrays] });
    await Promise.all([saxpy(x, y), saxpy(x, y), saxpy(z, { buffer: y, offset: 256 }), saxpy(y, z)]);
    const all = new Float32Array(await download(device, y));
    const refusals = await Promise.all([saxpy(y, y), saxpy(x, { buffer: y, size: 6 })].map((it) => it.catch(String)));
    return { ...counts, values: [all[0], all[1], all[64], all[65], ...z], refusals };
  }, source);
  assert.deepEqual([outcome.pipelines, outcome.values], [1, [4, 8, 10, 12, 13, 22]]);
  assert.match(String(outcome.refusals[0]), /name one buffer/);
  assert.match(String(outcome.refusals[1]), /has 6 bytes, but its elements have 4/);
});

test("the manual's example gives what it says", async () => {
  const [manual, source] = ["docs/web.md", "examples/saxpy.wir"].map((path) =>
    readFileSync(new URL(`../../../${path}`, import.meta.url), "utf8"),
  );
  const example = String(/```js\n(.*?)```/s.exec(String(manual))?.[1]);
  const library = JSON.stringify(new URL("../lib/index.js", address));
  const code = example.replace(/import (.*) from "warpline"/, `const $1 = await import(${library})`);
  await page.goto(address);
  const script = `(async () => { const source = ${JSON.stringify(source)}; ${code} return [...y]; })()`;
  assert.deepEqual(await page.evaluate(script), [12, 24, 36]);
});

test("the server gives out only the playground and the package", async () => {
  /** @type {(path: string) => Promise<number>} */
  const status = async (path) => (await fetch(new URL(path, address))).status;
  assert.deepEqual(
    await Promise.all(["/", "/lib/index.js", "/Cargo.toml", "/lib/..%2fCargo.toml"].map(status)),
    [200, 200, 404, 404],
  );
});
