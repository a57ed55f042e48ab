// Inputs that are the same in every run.

/**
 * Numbers between `low` and `high`, enough for a tensor of this shape.
 * @type {(shape: readonly number[], low?: number, high?: number) => Float32Array}
 */
export function numbers(shape, low = -2, high = 2) {
  const length = shape.reduce((all, side) => all * side, 1);
  let state = shape.reduce((seed, side) => seed * 31 + side, Math.round(low * 7 + high * 13) + 1000) >>> 0;
  return Float32Array.from({ length }, () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return low + ((high - low) * (state >>> 8)) / 2 ** 24;
  });
}
