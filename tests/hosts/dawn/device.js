// Opens a device of Dawn, Chromium's WebGPU.
import { create, globals } from "webgpu";

Object.assign(globalThis, globals);

/** Dawn shuts down when this object is collected, so it is kept reachable. @type {GPU | undefined} */
export let gpu;

/**
 * A device with every feature. It has the default limits, or else the adapter's.
 * @type {(options?: { raiseLimits?: boolean }) => Promise<GPUDevice>}
 */
export async function openDevice({ raiseLimits = false } = {}) {
  gpu ??= create([]);
  const adapter = await gpu.requestAdapter();
  if (!adapter) throw new Error("Dawn found no adapter");
  const { maxStorageBuffersPerShaderStage, maxComputeWorkgroupStorageSize } = adapter.limits;
  const { maxComputeInvocationsPerWorkgroup, maxComputeWorkgroupSizeX, maxComputeWorkgroupSizeY } = adapter.limits;
  const limits = {
    maxStorageBuffersPerShaderStage,
    maxComputeWorkgroupStorageSize,
    maxComputeInvocationsPerWorkgroup,
    maxComputeWorkgroupSizeX,
    maxComputeWorkgroupSizeY,
  };
  const requiredFeatures = /** @type {GPUFeatureName[]} */ ([...adapter.features]);
  return adapter.requestDevice({ requiredFeatures, requiredLimits: raiseLimits ? limits : {} });
}

/**
 * Returns what went wrong in `action`, or an empty text.
 * @type {(device: GPUDevice, action: () => Promise<unknown>) => Promise<string>}
 */
export async function failureOf(device, action) {
  device.pushErrorScope("validation");
  const thrown = await action().then(() => "", (error) => String(error.message || error));
  const reported = await device.popErrorScope();
  return reported?.message ?? thrown;
}
