// JavaScript's values in the forms that the compiler takes.

import { failure } from "./error.js";

/** @import { Dimensions, ParamInfo } from "./api.js" */

/**
 * @param {ArrayBufferView} view
 * @param {string} what
 * @returns {Uint8Array} The same memory.
 */
export function bytesOf(view, what) {
  if (!ArrayBuffer.isView(view)) throw failure(`${what} must be a typed array`);
  return new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
}

const NEGATIVE_ZERO = "\0-0";

/**
 * @param {number | boolean | number[]} value
 * @returns {unknown} What `toJson` writes with its sign, which `JSON.stringify` would drop from -0.
 */
export function signed(value) {
  return Object.is(value, -0) ? NEGATIVE_ZERO : value;
}

/**
 * @param {object} record
 * @returns {string}
 */
export function toJson(record) {
  // `JSON.stringify` would write null, which stands for an option's default.
  const json = JSON.stringify(record, (key, value) => {
    if (typeof value === "number" && !Number.isFinite(value)) throw failure(`\`${key}\` must be a finite number`);
    return value;
  });
  return json.replaceAll(JSON.stringify(NEGATIVE_ZERO), "-0.0");
}

/**
 * @param {Dimensions} dimensions
 * @param {string} what
 * @returns {number[]} X, Y and Z.
 */
export function triple(dimensions, what) {
  const given = [dimensions].flat();
  if (given.length < 1 || given.length > 3 || !given.every((size) => Number.isInteger(size) && size > 0)) {
    throw failure(`\`${what}\` must be one to three positive integers`);
  }
  return [...given, 1, 1].slice(0, 3);
}

/**
 * @param {ParamInfo} param
 * @param {number | bigint | boolean} value
 * @returns {Uint8Array} The value as the parameter's type.
 */
export function scalar({ name, ty, size }, value) {
  const view = new DataView(new ArrayBuffer(8));
  const refusal = `parameter \`${name}\` is ${ty}, but was given ${value}`;
  if (ty === "f32") {
    view.setFloat32(0, Number(value), true);
  } else if (ty === "f64") {
    view.setFloat64(0, Number(value), true);
  } else if (/^i\d+$/.test(ty)) {
    const bits = Number(ty.slice(1));
    const whole = typeof value !== "number" || Number.isSafeInteger(value) ? BigInt(value) : null;
    if (whole === null || (whole !== BigInt.asIntN(bits, whole) && whole !== BigInt.asUintN(bits, whole))) {
      throw failure(refusal, "pass an integer that fits, as signed or as unsigned");
    }
    view.setBigUint64(0, BigInt.asUintN(bits, whole), true);
  } else {
    throw failure(refusal, ty.startsWith("ptr") ? "pass a typed array, or null" : "pass it as { bytes }");
  }
  return new Uint8Array(view.buffer, 0, size);
}
