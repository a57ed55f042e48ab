import js from "@eslint/js";

const message = "Source text must never be read as HTML: make elements, and give them text.";
const htmlSinks = ["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property, message }));

export default [
  { ignores: ["lib/wasm/"] },
  js.configs.recommended,
  // Undefined names are left to tsc, which knows the globals of browsers and Node.
  { rules: { "no-undef": "off", "no-restricted-properties": ["error", ...htmlSinks] } },
];
