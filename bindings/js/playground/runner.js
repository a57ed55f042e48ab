// The launch form, and what a launch gave.

import { launch, WarplineError } from "../lib/index.js";
import { defaultArgument, parseArgument, parseNumber } from "./arguments.js";
import { showBuffer } from "./buffers.js";
import { element, find } from "./dom.js";

/** @import { Artifact, KernelInfo, Launch, ParamInfo } from "../lib/api.js" */
/** @import { Buffer } from "./arguments.js" */
/** @typedef {{ grid: string, block: string, args: Record<string, string> }} Preset */

/** @type {GPUFeatureName[]} */
const WANTED_FEATURES = ["shader-f16", "subgroups"];
/** The limits that bound a launch. A device has only WebGPU's defaults unless it asks for its adapter's. */
const WANTED_LIMITS = /** @type {const} */ ([
  "maxBufferSize",
  "maxComputeInvocationsPerWorkgroup",
  "maxComputeWorkgroupSizeX",
  "maxComputeWorkgroupSizeY",
  "maxComputeWorkgroupSizeZ",
  "maxComputeWorkgroupsPerDimension",
  "maxStorageBufferBindingSize",
  "maxUniformBufferBindingSize",
]);

export class Runner {
  /** @type {Artifact | undefined} */
  #artifact;
  /** @type {GPUDevice | undefined} */
  #device;
  /** @type {Map<string, string>} What was typed for each parameter, by its name, so that it outlasts edits. */
  #typed = new Map();
  #running = false;
  #runAgain = false;
  #kernels = find("select", "kernel");
  #results = find("div", "results");

  constructor() {
    this.#kernels.addEventListener("change", () => this.#drawForm());
    find("form", "launch").addEventListener("submit", (event) => {
      event.preventDefault();
      this.run();
    });
  }

  /**
   * @param {Preset} preset
   * @returns {void}
   */
  load({ grid, block, args }) {
    find("input", "grid").value = grid;
    find("input", "block").value = block;
    this.#typed = new Map(Object.entries(args));
    this.#results.replaceChildren();
  }

  /**
   * @param {Artifact | undefined} artifact None while the source has errors; the form then stays as it is.
   * @returns {void}
   */
  offer(artifact) {
    this.#artifact = artifact;
    if (artifact !== undefined) {
      const chosen = this.#kernels.value;
      const options = artifact.reflection.kernels.map(({ name }) => new Option(name, name, false, name === chosen));
      this.#kernels.replaceChildren(...options);
      this.#drawForm();
    }
    find("button", "run").disabled = this.#kernel() === undefined;
  }

  /**
   * Launches once, or if a launch is under way, once more after it.
   * @returns {Promise<void>}
   */
  async run() {
    this.#runAgain = true;
    if (this.#running) return;
    this.#running = true;
    this.#results.ariaBusy = "true";
    while (this.#runAgain) {
      this.#runAgain = false;
      const shown = await this.#launch().catch(failureReport);
      if (!this.#runAgain) this.#results.replaceChildren(...shown);
    }
    this.#results.ariaBusy = "false";
    this.#running = false;
  }

  /** @returns {KernelInfo | undefined} */
  #kernel() {
    return this.#artifact?.reflection.kernels.find(({ name }) => name === this.#kernels.value);
  }

  /** @returns {void} */
  #drawForm() {
    const kernel = this.#kernel();
    const block = find("input", "block");
    block.disabled = kernel?.workgroup_size.every(({ id }) => id === null) ?? false;
    if (kernel && block.disabled) block.value = kernel.workgroup_size.map(({ value }) => value).join(",");
    find("input", "shared-bytes").parentElement?.toggleAttribute("hidden", !kernel?.dynamic_shared_bytes);
    const fields = settable(kernel).map((param) => {
      const input = element("input", {
        value: this.#typed.get(param.name) ?? defaultArgument(param),
        spellcheck: false,
      });
      input.addEventListener("input", () => this.#typed.set(param.name, input.value));
      const type = element("small", {}, param.role?.kind === "override" ? param.role.ty : param.ty.replace(/\..*/, ""));
      return element("label", {}, element("span", { title: param.name }, `${param.name} `, type), input);
    });
    find("div", "arguments").replaceChildren(...fields);
  }

  /** @returns {Promise<HTMLElement[]>} */
  async #launch() {
    const device = (this.#device ??= await this.#openDevice());
    const [artifact, kernel] = [this.#artifact, this.#kernel()];
    if (!artifact || !kernel) throw new Error("There is no kernel that compiles to WGSL.");
    /** @type {Buffer[]} */
    const buffers = [];
    const inputs = find("div", "arguments").querySelectorAll("input");
    /** @type {Required<Pick<Launch, "args" | "overrides">>} */
    const values = { args: [], overrides: {} };
    for (const [position, param] of settable(kernel).entries()) {
      const value = parseArgument(param, inputs[position].value.trim(), buffers);
      if (param.role?.kind === "override") values.overrides[param.name] = Number(value);
      else values.args.push(value);
    }
    const [grid, block] = ["grid", "block"].map((id) => find("input", id).value.split(",").map(parseNumber));
    const sharedBytes = parseNumber(find("input", "shared-bytes").value);

    const start = performance.now();
    const { printed } = await launch(device, artifact, { kernel: kernel.name, grid, block, sharedBytes, ...values });
    const summary = `Ran ${kernel.name} in ${(performance.now() - start).toFixed(0)} ms, pipeline and copies included.`;
    return [element("p", {}, summary), ...printout(printed), ...buffers.map(showBuffer)];
  }

  /** @returns {Promise<GPUDevice>} */
  async #openDevice() {
    const adapter = await navigator.gpu?.requestAdapter();
    if (!adapter) throw new Error("This browser offers no WebGPU here, so kernels compile but cannot run.");
    const requiredFeatures = WANTED_FEATURES.filter((feature) => adapter.features.has(feature));
    const requiredLimits = Object.fromEntries(WANTED_LIMITS.map((limit) => [limit, adapter.limits[limit]]));
    const device = await adapter.requestDevice({ requiredFeatures, requiredLimits });
    device.lost.then(() => (this.#device = undefined));
    return device;
  }
}

/**
 * @param {KernelInfo | undefined} kernel
 * @returns {ParamInfo[]} The parameters that have a field in the form.
 */
function settable(kernel) {
  return kernel?.params.filter(({ role }) => role?.kind !== "size_of") ?? [];
}

/**
 * @param {string} printed
 * @returns {HTMLElement[]}
 */
function printout(printed) {
  return printed === "" ? [] : [element("pre", {}, printed)];
}

/**
 * @param {Error} error
 * @returns {HTMLElement[]}
 */
function failureReport(error) {
  const printed = error instanceof WarplineError ? error.printed : "";
  return [...printout(printed), element("pre", { className: "error" }, error.message)];
}
