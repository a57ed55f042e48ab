// The operators of TensorFlow.js.
import "@tensorflow/tfjs-backend-webgpu";
import * as tf from "@tensorflow/tfjs-core";
import { numbers } from "./numbers.js";

// Small tensors would otherwise be left to the processor.
tf.env().set("WEBGPU_CPU_FORWARD", false);
if (!(await tf.setBackend("webgpu"))) throw new Error("TensorFlow.js found no WebGPU");

/** Its rank is left open, so that it suits every operator. @type {(shape: number[], low?: number, high?: number) => any} */
const floats = (shape, low, high) => tf.tensor(numbers(shape, low, high), shape);
/** @type {(shape: number[], low: number, high: number) => any} */
const integers = (shape, low, high) => tf.tensor(Int32Array.from(numbers(shape, low, high), Math.floor), shape, "int32");
const image = () => floats([2, 9, 11, 4]);
const operators = /** @type {Record<string, (...operands: unknown[]) => tf.Tensor>} */ (/** @type {unknown} */ (tf));

/** @type {(names: string, run: (operator: (typeof operators)[string]) => tf.Tensor, suffix?: string) => Record<string, () => tf.Tensor>} */
const each = (names, run, suffix = "") =>
  Object.fromEntries(names.split(" ").map((name) => [name + suffix, () => run(operators[name])]));

/** @type {Record<string, () => tf.Tensor>} */
const programs = {
  ...each("abs atan asinh ceil cos cosh elu erf exp expm1 floor neg relu relu6 round selu", (f) => f(floats([5, 37]))),
  ...each("sigmoid sign sin sinh softplus square step tanh leakyRelu softmax logSoftmax", (f) => f(floats([8, 36]))),
  ...each("acos asin atanh tan", (f) => f(floats([101], -0.9, 0.9))),
  ...each("acosh log log1p reciprocal rsqrt sqrt", (f) => f(floats([101], 1.1, 50))),
  ...each("isNaN isInf isFinite", (f) => f(tf.tensor([1, NaN, Infinity, -Infinity, 0]))),
  ...each("add sub mul div maximum minimum atan2 mod squaredDifference prelu", (f) => f(floats([7, 12]), floats([12], 1, 3))),
  ...each("less lessEqual greater greaterEqual equal notEqual floorDiv mod", (f) => f(integers([67], -9, 9), integers([67], 1, 5)), "Int"),
  ...each("sum mean max min prod argMax argMin logSumExp cumsum cumprod", (f) => f(floats([6, 21], 0.5, 1.5), 1)),
  ...each("maxPool avgPool", (f) => f(image(), 3, 2, "same")),
  maximumOfNaN: () => tf.maximum([1, NaN, 3, -1], [NaN, 2, 1, 5]),
  pow: () => tf.pow(floats([40]), tf.cast(integers([40], 0, 4), "float32")),
  matMul: () => tf.matMul(floats([33, 47]), floats([47, 29])),
  matMulPacked: () => tf.matMul(floats([2, 64, 96]), floats([2, 96, 128])),
  matMulTransposed: () => tf.matMul(floats([40, 24]), floats([52, 40]), true, true),
  matMulVector: () => tf.matMul(floats([1, 300]), floats([300, 20])),
  matMulLong: () => tf.matMul(floats([4, 2100], -0.2, 0.2), floats([2100, 8], -0.2, 0.2)),
  matMulFused: () => tf.fused.matMul({ a: floats([16, 32]), b: floats([32, 20]), bias: floats([20]), activation: "relu" }),
  conv2d: () => tf.conv2d(image(), floats([3, 3, 4, 8]), 1, "same"),
  conv2dStrided: () => tf.conv2d(floats([1, 15, 13, 3]), floats([5, 5, 3, 7]), 2, "valid"),
  conv2dTranspose: () => tf.conv2dTranspose(image(), floats([3, 3, 4, 4]), [2, 18, 22, 4], 2, "same"),
  conv3d: () => tf.conv3d(floats([1, 5, 6, 7, 2]), floats([2, 3, 3, 2, 3]), 1, "same"),
  depthwiseConv2d: () => tf.depthwiseConv2d(image(), floats([3, 3, 4, 1]), 1, "same"),
  dilation2d: () => tf.dilation2d(image(), floats([2, 2, 4]), 1, "same"),
  batchNorm: () => tf.batchNorm(image(), floats([4]), floats([4], 1, 2), floats([4], 0, 1), floats([4], 2, 3)),
  localResponseNormalization: () => tf.localResponseNormalization(image()),
  resizeBilinear: () => tf.image.resizeBilinear(image(), [13, 17]),
  resizeNearestNeighbor: () => tf.image.resizeNearestNeighbor(image(), [13, 17]),
  cropAndResize: () => tf.image.cropAndResize(image(), [[0.1, 0.2, 0.8, 0.9]], [0], [5, 6]),
  transform: () => tf.image.transform(image(), tf.tensor2d([[1, 0.2, 0.3, -0.1, 1, 0.4, 0, 0]]), "bilinear", "reflect"),
  flipLeftRight: () => tf.image.flipLeftRight(image()),
  transpose: () => tf.transpose(floats([37, 45])),
  permute: () => tf.transpose(image(), [3, 1, 0, 2]),
  concat: () => tf.concat([floats([3, 5]), floats([3, 2]), floats([3, 7])], 1),
  pad: () => tf.pad(floats([4, 5]), [[1, 2], [3, 0]], 7),
  mirrorPad: () => tf.mirrorPad(floats([4, 5]), [[1, 2], [3, 1]], "reflect"),
  slice: () => tf.slice(image(), [1, 2, 3, 0], [1, 4, 5, 3]),
  stridedSlice: () => tf.stridedSlice(floats([9, 10]), [8, 1], [0, 9], [-2, 3]),
  tile: () => tf.tile(floats([3, 4]), [2, 3]),
  reverse: () => tf.reverse(image(), [1, 3]),
  gather: () => tf.gather(floats([10, 6]), integers([14], 0, 10)),
  gatherND: () => tf.gatherND(floats([6, 6, 3]), integers([8, 2], 0, 6)),
  scatterND: () => tf.scatterND(integers([9, 1], 0, 5), floats([9, 3]), [5, 3]),
  oneHot: () => tf.oneHot(integers([12], 0, 7), 7),
  where: () => tf.where(tf.greater(floats([50]), 0), floats([50], 5, 6), floats([50], 8, 9)),
  clipByValue: () => tf.clipByValue(floats([64]), -1, 0.5),
  cast: () => tf.cast(floats([50], -100, 100), "int32"),
  topk: () => tf.topk(floats([3, 200]), 9).indices,
  bincount: () => tf.bincount(integers([200], 0, 12), floats([200]), 12),
  unsortedSegmentSum: () => tf.unsortedSegmentSum(floats([30]), integers([30], 0, 5), 5),
  searchSorted: () => tf.searchSorted(tf.range(-2, 2, 0.125), floats([40])),
  depthToSpace: () => tf.depthToSpace(image(), 2),
  fft: () => tf.real(tf.spectral.rfft(floats([2, 24]))),
};

export const cases = Object.fromEntries(Object.entries(programs).map(([name, run]) => [name, async () => run().data()]));
export const sample = ["tanh", "floorDivInt", "matMulPacked", "conv2d", "scatterND", "topk"];
export const tolerance = () => ({ relative: 1e-4, absolute: 1e-4, outliers: 0 });
