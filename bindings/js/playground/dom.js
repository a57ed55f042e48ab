/**
 * A new element. Strings among its children are text, never markup.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {...(Node | string)} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/**
 * One of the page's own elements.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} id
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function find(tag, id) {
  const found = document.querySelector(`${tag}#${id}`);
  if (found === null) throw new Error(`the page has no ${tag}#${id}`);
  return /** @type {HTMLElementTagNameMap[Tag]} */ (found);
}

/**
 * @param {boolean} selected
 * @param {() => void} onclick
 * @param {...(Node | string)} label
 * @returns {HTMLButtonElement}
 */
export function tab(selected, onclick, ...label) {
  return element("button", { type: "button", ariaPressed: String(selected), onclick }, ...label);
}
