// The operators of ONNX Runtime Web.
import { readFileSync } from "node:fs";
import { env, InferenceSession, Tensor } from "onnxruntime-web/webgpu";
import { numbers } from "./numbers.js";
import { model } from "./onnx_model.js";

/**
 * @typedef {import("./onnx_model.js").Input} Input
 * @typedef {[operator: string, inputs: Input[], attributes?: import("./onnx_model.js").Attributes]} Program
 */

// Unlike a browser, Dawn's binding for Node takes no view of shared memory, which is what WebAssembly's is here.
const { writeBuffer } = GPUQueue.prototype;
/** @type {(this: GPUQueue, ...given: Parameters<GPUQueue["writeBuffer"]>) => undefined} */
GPUQueue.prototype.writeBuffer = function (buffer, offset, data, ...range) {
  return writeBuffer.call(this, buffer, offset, data instanceof Uint8Array ? data.slice() : data, ...range);
};

env.wasm.numThreads = 1;
env.wasm.wasmBinary = readFileSync(new URL(import.meta.resolve("onnxruntime-web/ort-wasm-simd-threaded.asyncify.wasm")));

/** @type {(dims: number[], low?: number, high?: number) => Input} */
const floats = (dims, low, high) => ({ type: "float32", dims, data: numbers(dims, low, high) });
/** @type {(dims: number[], low: number, high: number) => Input} */
const integers = (dims, low, high) => ({ type: "int32", dims, data: Int32Array.from(numbers(dims, low, high), Math.floor) });
/** @type {(dims: number[]) => Input} */
const bytes = (dims) => ({ type: "uint8", dims, data: Uint8Array.from(numbers(dims, 0, 256)) });
/** @type {(...values: number[]) => Input} */
const list = (...values) => ({ type: "int64", dims: [values.length], data: BigInt64Array.from(values, BigInt), isConstant: true });
/** @type {(input: Input) => Input} */
const constant = (input) => ({ ...input, isConstant: true });
const image = floats([1, 4, 9, 11]);

/** @type {(names: string, inputs: Input[], attributes?: Program[2], suffix?: string) => Record<string, Program>} */
const each = (names, inputs, attributes, suffix = "") =>
  Object.fromEntries(names.split(" ").map((name) => [name + suffix, [name, inputs, attributes]]));
/** @type {(rows: number, depth: number, columns: number) => Program} */
const quantized = (rows, depth, columns) => [
  "com.microsoft:MatMulNBits",
  [floats([rows, depth]), constant(bytes([columns, depth / 32, 16])), constant(floats([(columns * depth) / 32], 0.01, 0.05))],
  { K: depth, N: columns, bits: 4, block_size: 32 },
];

/** @type {Record<string, Program>} */
const programs = {
  ...each("Abs Atan Asinh Ceil Cos Cosh Elu Erf Exp Floor Gelu HardSigmoid LeakyRelu Neg Relu", [floats([5, 37])]),
  ...each("Sigmoid Sin Sinh Tanh Softmax Transpose", [floats([8, 36])]),
  ...each("Acos Asin Atanh Tan", [floats([101], -0.9, 0.9)]),
  ...each("Acosh Log Reciprocal Sqrt", [floats([101], 1.1, 50)]),
  ...each("Add Sub Mul Div Pow Greater Less", [floats([7, 3, 5], 0.5, 3), floats([3, 1], 1, 3)]),
  ...each("Add Mul Div Equal", [integers([67], -9, 9), integers([67], 1, 5)], {}, "Int"),
  ...each("ReduceSum ReduceMean ReduceMax ReduceMin ReduceProd ReduceL2 ReduceLogSumExp", [floats([6, 21, 3], 0.5, 1.5), list(1)]),
  ...each("MaxPool AveragePool", [image], { kernel_shape: [3, 3], strides: [2, 2], pads: [1, 1, 1, 1] }),
  ...each("GlobalAveragePool GlobalMaxPool", [image]),
  MatMul: ["MatMul", [floats([33, 47]), floats([47, 29])]],
  MatMulPacked: ["MatMul", [floats([2, 64, 96]), floats([2, 96, 128])]],
  MatMulSmall: ["MatMul", [floats([3, 5]), floats([5, 6])]],
  MatMulNBits: quantized(1, 256, 24),
  MatMulNBitsWide: quantized(20, 128, 64),
  Gemm: ["Gemm", [floats([20, 12]), floats([16, 20]), floats([16])], { transA: 1, transB: 1, alpha: { float: 0.5 } }],
  Conv: ["Conv", [image, floats([8, 4, 3, 3]), floats([8])], { pads: [1, 1, 1, 1] }],
  ConvGrouped: ["Conv", [image, floats([4, 1, 3, 3])], { group: 4, strides: [2, 2] }],
  ConvTranspose: ["ConvTranspose", [image, floats([4, 3, 3, 3])], { strides: [2, 2] }],
  LayerNormalization: ["LayerNormalization", [floats([5, 64]), floats([64]), floats([64], 0, 1)]],
  InstanceNormalization: ["InstanceNormalization", [image, floats([4]), floats([4], 0, 1)]],
  BatchNormalization: ["BatchNormalization", [image, floats([4]), floats([4], 0, 1), floats([4], -1, 0), floats([4], 1, 2)]],
  SkipLayerNormalization: ["com.microsoft:SkipLayerNormalization", [floats([1, 5, 32]), floats([1, 5, 32], 0, 1), floats([32])]],
  FastGelu: ["com.microsoft:FastGelu", [floats([3, 32]), floats([32])]],
  MultiHeadAttention: ["com.microsoft:MultiHeadAttention", [floats([1, 6, 32]), floats([1, 9, 32]), floats([1, 9, 32], 0, 1)], { num_heads: 2 }],
  Einsum: ["Einsum", [floats([3, 4, 5]), floats([3, 5, 6])], { equation: "bij,bjk->bik" }],
  Resize: ["Resize", [image, constant(floats([0])), constant(floats([0])), list(1, 4, 13, 17)], { mode: "linear" }],
  ResizeCubic: ["Resize", [image, constant(floats([0])), constant(floats([0])), list(1, 4, 13, 17)], { mode: "cubic" }],
  Concat: ["Concat", [floats([3, 5]), floats([3, 2]), floats([3, 7])], { axis: 1 }],
  Pad: ["Pad", [floats([4, 5]), list(1, 3, 2, 1)], { mode: "reflect" }],
  Slice: ["Slice", [floats([9, 10]), list(8, 1), list(0, 9), list(0, 1), list(-2, 3)]],
  Tile: ["Tile", [floats([3, 4]), list(2, 3)]],
  Expand: ["Expand", [floats([3, 1]), list(2, 3, 5)]],
  Gather: ["Gather", [floats([10, 6]), integers([14], -10, 10)]],
  GatherElements: ["GatherElements", [floats([10, 6]), integers([4, 6], 0, 10)]],
  CumSum: ["CumSum", [floats([6, 21]), constant(integers([], 1, 1))]],
  DepthToSpace: ["DepthToSpace", [image], { blocksize: 2 }],
  Cast: ["Cast", [floats([50], -100, 100)], { to: 6 }],
  DequantizeLinear: ["DequantizeLinear", [bytes([6, 8]), floats([8], 0.1, 1)]],
};

/** @type {(program: Program) => Promise<ArrayLike<number | bigint>>} */
async function run([operator, inputs, attributes = {}]) {
  const session = await InferenceSession.create(model(operator, inputs, attributes), { executionProviders: ["webgpu"] });
  const given = [...inputs.entries()].filter(([, input]) => !input.isConstant);
  const feeds = given.map(([at, { type, data, dims }]) => [`x${at}`, new Tensor(type, /** @type {Float32Array} */ (data), dims)]);
  const { y } = await session.run(Object.fromEntries(feeds));
  return /** @type {Float32Array} */ (y.data);
}

export const cases = Object.fromEntries(Object.entries(programs).map(([name, program]) => [name, () => run(program)]));
export const sample = ["Gelu", "Softmax", "MatMulNBits", "Conv", "LayerNormalization"];
export const tolerance = () => ({ relative: 1e-4, absolute: 1e-4, outliers: 0 });
