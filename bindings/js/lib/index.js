export { compile, link, text } from "./compile.js";
export { WarplineError } from "./error.js";
export { init } from "./instance.js";
export { launch } from "./launch.js";
export { download, upload } from "./webgpu.js";
