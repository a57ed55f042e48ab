// Arguments as they are typed into the form, which follows the command line's `--arg`.

/** @import { Argument, ParamInfo } from "../lib/api.js" */

const TYPES = {
  i8: Int8Array,
  u8: Uint8Array,
  i16: Int16Array,
  u16: Uint16Array,
  i32: Int32Array,
  u32: Uint32Array,
  f32: Float32Array,
};

/** @typedef {InstanceType<(typeof TYPES)[keyof typeof TYPES]>} Elements */
/** @typedef {{ name: string, type: string, shape: number[], elements: Elements }} Buffer */

/** WebGPU's default limit on a storage binding. */
const LARGEST_BYTES = 128 << 20;

/**
 * @param {ParamInfo} param
 * @returns {string} Something that the parameter accepts.
 */
export function defaultArgument({ ty, size, role }) {
  if (role?.kind === "override") return String(Number((role.default ?? 1).toPrecision(role.ty === "f32" ? 7 : 10)));
  if (role?.kind === "binding")
    return `zeros:f32:${Math.max(Math.ceil(role.min_size / 4), role.access === "uniform" ? 1 : 64)}`;
  if (ty.startsWith("ptr")) return "zeros:f32:64";
  return /^(i\d+|f32|f64)$/.test(ty) ? "1" : `zeros:u8:${size}`;
}

/**
 * @param {ParamInfo} param
 * @param {string} text
 * @param {Buffer[]} buffers Gains the buffer that the text describes, if any.
 * @returns {Argument}
 */
export function parseArgument({ name, ty }, text, buffers) {
  if (text === "null") return null;
  if (text === "true" || text === "false") return text === "true";
  if (!text.includes(":")) return ty === "i64" && /^-?\d+$/.test(text) ? BigInt(text) : parseNumber(text);
  const array = generate(text);
  if (!ty.startsWith("ptr") && ty !== "i64") return { bytes: array.elements };
  buffers.push({ name, ...array });
  return array.elements;
}

/**
 * @param {string} text
 * @returns {number}
 */
export function parseNumber(text) {
  if (text.trim() === "" || Number.isNaN(Number(text))) throw new Error(`\`${text}\` is no number`);
  return Number(text);
}

/**
 * @param {string} text
 * @returns {Omit<Buffer, "name">}
 */
function generate(text) {
  const [generator, type, extent = "", value = ""] = text.split(":");
  const Elements = Object.entries(TYPES).find(([name]) => name === type)?.[1];
  if (!Elements) throw new Error(`\`${type}\` is no type; the types are ${Object.keys(TYPES).join(", ")}`);
  if (generator === "list") {
    const elements = new Elements(extent.split(",").map(parseNumber));
    return { type, shape: [elements.length], elements };
  }
  if (!/^[1-9]\d*(x[1-9]\d*)*$/.test(extent)) throw new Error(`\`${extent}\` is no shape; write 1024 or 16x16`);
  const shape = extent.split("x").map(Number);
  const length = shape.reduce((product, size) => product * size);
  if (length * Elements.BYTES_PER_ELEMENT > LARGEST_BYTES) throw new Error(`\`${text}\` is larger than 128 MiB`);
  const elements = new Elements(length);
  if (generator === "fill") {
    elements.fill(parseNumber(value));
  } else if (generator === "iota") {
    elements.forEach((_, index) => (elements[index] = index));
  } else if (generator === "random") {
    elements.forEach((_, index) => (elements[index] = Math.random() * (type === "f32" ? 1 : 2 ** 32)));
  } else if (generator !== "zeros") {
    throw new Error(`\`${generator}\` is none of zeros, iota, random, fill and list`);
  }
  return { type, shape, elements };
}
