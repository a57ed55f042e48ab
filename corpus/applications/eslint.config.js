import js from "@eslint/js";

// Undefined names are left to tsc, which knows the globals of WebGPU and Node.
export default [js.configs.recommended, { rules: { "no-undef": "off" } }];
