// Writes each of Babylon's shaders as plain WGSL, by Babylon's own preprocessor.
//
//   node babylon.js PACKAGE OUTPUT
import { readdirSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";

const [root = "", output = ""] = process.argv.slice(2);
/** @param {string} path */
const load = (path) => import(pathToFileURL(resolve(root, path)).href);

for (const folder of ["ShadersWGSL", "ShadersWGSL/ShadersInclude"]) {
  const files = readdirSync(join(root, folder)).filter((file) => file.endsWith(".js"));
  for (const file of files) await load(join(folder, file));
}
const { ShaderStore } = await load("Engines/shaderStore.js");
const { Initialize, Process, Finalize } = await load("Engines/Processors/shaderProcessor.js");
const { WebGPUShaderProcessorWGSL } = await load("Engines/WebGPU/webgpuShaderProcessorsWGSL.js");
const { WebGPUShaderProcessingContext } = await load("Engines/WebGPU/webgpuShaderProcessingContext.js");

const WGSL = 1;
/** @type {Record<string, string>} */
const shaders = ShaderStore.ShadersStoreWGSL;
const defines = ["NUM_BONE_INFLUENCERS 0", "NUM_MORPH_INFLUENCERS 0", "NORMAL", "UV1", "MAINUV1", "SHADOWS", "FOG"];
const engine = { getCaps: () => ({}), _features: {} };

/** @type {(vertex: string, fragment: string) => { vertexCode: string, fragmentCode: string }} */
function preprocess(vertex, fragment) {
  const options = {
    defines: defines.map((define) => `#define ${define}`),
    indexParameters: { maxSimultaneousLights: 2, maxSimultaneousMorphTargets: 0, varyingCount: 4, depCount: 2 },
    processor: new WebGPUShaderProcessorWGSL(),
    processingContext: new WebGPUShaderProcessingContext(WGSL),
    includesShadersStore: ShaderStore.IncludesShadersStoreWGSL,
    supportsUniformBuffers: true,
    isNDCHalfZRange: true,
    platformName: "WEBGPU",
    version: "200",
  };
  Initialize(options);
  const stages = [vertex, fragment];
  stages.forEach((code, stage) => {
    /** @param {string} processed */
    const keep = (processed) => (stages[stage] = processed);
    Process(code, { ...options, isFragment: stage === 1 }, keep, engine);
  });
  return Finalize(stages[0], stages[1], options);
}

for (const [key, code] of Object.entries(shaders)) {
  const [, name, stage] = /^(.*?)(Vertex|Pixel|Compute)Shader$/.exec(key) ?? [];
  if (!stage) continue;
  const vertex = shaders[`${name}VertexShader`] ?? shaders.postprocessVertexShader ?? "";
  try {
    const stages = stage === "Compute" ? null : preprocess(vertex, stage === "Pixel" ? code : "");
    const text = stage === "Pixel" ? stages?.fragmentCode : stages?.vertexCode;
    writeFileSync(join(output, `${name}.${stage.toLowerCase()}.wgsl`), text ?? code);
  } catch (error) {
    console.error(`${key} needs other definitions: ${error}`);
  }
}
