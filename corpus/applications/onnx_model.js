// Encodes an ONNX model of one operator, as a protocol buffer.

/**
 * @typedef {{ type: "float32" | "int32" | "int64" | "uint8" | "bool", dims: number[], data: ArrayBufferView, isConstant?: boolean }} Input
 * @typedef {Record<string, number | number[] | string | { float: number }>} Attributes
 */

const TYPES = { float32: 1, uint8: 2, int32: 6, int64: 7, bool: 9 };

/** @type {(number: number) => number[]} */
function varint(number) {
  const bytes = [];
  let rest = BigInt.asUintN(64, BigInt(number));
  for (; rest >= 128n; rest >>= 7n) bytes.push(Number(rest & 127n) | 128);
  return [...bytes, Number(rest)];
}

/** A field that holds an integer, a text or the bytes of a message. @type {(tag: number, value: number | string | number[]) => number[]} */
function field(tag, value) {
  if (typeof value === "number") return [...varint(tag << 3), ...varint(value)];
  const bytes = typeof value === "string" ? [...Buffer.from(value)] : value;
  return [...varint((tag << 3) | 2), ...varint(bytes.length), ...bytes];
}

/** @type {(data: ArrayBufferView) => number[]} */
const bytesOf = (data) => [...new Uint8Array(data.buffer)];

/** @type {(entry: [string, Attributes[string]]) => number[]} */
function attribute([name, value]) {
  const named = (/** @type {number} */ type, /** @type {number[]} */ bytes) => field(5, [...field(1, name), ...bytes, ...field(20, type)]);
  if (typeof value === "number") return named(2, field(3, value));
  if (typeof value === "string") return named(3, field(4, value));
  if (Array.isArray(value)) return named(7, value.flatMap((item) => field(8, item)));
  return named(1, [(2 << 3) | 5, ...bytesOf(Float32Array.of(value.float))]);
}

/** @type {(input: Input, position: number) => number[]} */
function declaration({ type, dims, data, isConstant }, position) {
  const name = `x${position}`;
  if (isConstant) return field(5, [...dims.flatMap((side) => field(1, side)), ...field(2, TYPES[type]), ...field(8, name), ...field(9, bytesOf(data))]);
  const shape = field(2, dims.flatMap((side) => field(1, field(1, side))));
  return field(11, [...field(1, name), ...field(2, field(1, [...field(1, TYPES[type]), ...shape]))]);
}

/**
 * The inputs are called `x0`, `x1` and so on, and the output `y`. The operator's name may start with its domain and a colon.
 * @type {(operator: string, inputs: Input[], attributes: Attributes) => Uint8Array}
 */
export function model(operator, inputs, attributes) {
  const [name, domain = ""] = operator.split(":").reverse();
  const node = [
    ...inputs.flatMap((_, position) => field(1, `x${position}`)),
    ...[field(2, "y"), field(4, name), field(7, domain)].flat(),
    ...Object.entries(attributes).flatMap(attribute),
  ];
  const graph = [...field(1, node), ...field(2, name), ...inputs.flatMap(declaration), ...field(12, field(1, "y"))];
  const versions = [field(8, field(2, 21)), field(8, [...field(1, "com.microsoft"), ...field(2, 1)])];
  return Uint8Array.from([...field(1, 10), ...field(7, graph), ...versions.flat()]);
}
