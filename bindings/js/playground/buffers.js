// A buffer as numbers, or as a picture by the rules of the command line's `--png`.

import { element } from "./dom.js";

/** @import { Buffer } from "./arguments.js" */

const MAX_CELLS = 1024;

/**
 * @param {Buffer} buffer
 * @returns {HTMLElement}
 */
export function showBuffer(buffer) {
  const { name, type, shape } = buffer;
  const [height, width, channels = 1] = shape;
  const isPicture = (shape.length === 2 || shape.length === 3) && [1, 3, 4].includes(channels);
  const caption = element("figcaption", {}, `${name} `, element("span", {}, `${type}[${shape.join(" × ")}]`));
  const figure = element("figure", {}, caption, isPicture ? picture(buffer, width, height, channels) : cells(buffer));
  figure.dataset.name = name;
  return figure;
}

/**
 * @param {Buffer} buffer
 * @returns {HTMLElement}
 */
function cells({ type, elements }) {
  const shown = Array.from(elements.subarray(0, MAX_CELLS), (value, index) => {
    const text = String(type === "f32" ? Number(value.toPrecision(7)) : value);
    return element("span", { title: `[${index}]`, className: text.length > 8 ? "wide" : "" }, text);
  });
  const rest = elements.length > MAX_CELLS ? [element("span", {}, "…")] : [];
  return element("div", { className: "cells" }, ...shown, ...rest);
}

/**
 * @param {Buffer} buffer
 * @param {number} channels
 * @returns {number[]} The values that are black and white.
 */
function range({ type, elements }, channels) {
  if (type === "u8" || channels > 1) return [0, type === "f32" ? 1 : 255];
  let [least, most] = [Infinity, -Infinity];
  for (const value of elements) {
    if (Number.isFinite(value)) [least, most] = [Math.min(least, value), Math.max(most, value)];
  }
  return [least, most];
}

/**
 * @param {Buffer} buffer
 * @param {number} width
 * @param {number} height
 * @param {number} channels
 * @returns {HTMLCanvasElement}
 */
function picture(buffer, width, height, channels) {
  const [dark, bright] = range(buffer, channels);
  const image = new ImageData(width, height);
  image.data.fill(255);
  for (let pixel = 0; pixel < width * height; pixel++) {
    for (let channel = 0; channel < Math.max(channels, 3); channel++) {
      const value = buffer.elements[pixel * channels + (channel % channels)];
      image.data[pixel * 4 + channel] = Math.round(((value - dark) / (bright - dark)) * 255);
    }
  }
  const canvas = element("canvas", { width, height, role: "img", ariaLabel: `${buffer.name} as a picture` });
  if (width < 256) canvas.style.imageRendering = "pixelated";
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  return canvas;
}
