// Serves the playground and the package to this machine alone: `node serve.js [PORT]`. Port 0 takes any free one.

import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { extname } from "node:path";

const TYPES = new Map([
  [".html", "text/html"],
  [".css", "text/css"],
  [".js", "text/javascript"],
  [".svg", "image/svg+xml"],
  [".wasm", "application/wasm"],
]);

/** No part of such a path starts with a dot, so it cannot leave these folders. */
const PUBLIC = /^\/(playground|lib)(\/\w[\w.-]*)+$/;

const server = createServer(async ({ url = "/" }, response) => {
  const path = url.replace(/\?.*/, "").replace(/^\/playground\/$/, "$&index.html");
  if (path === "/" || path === "/playground") return response.writeHead(302, { location: "/playground/" }).end();
  const body = PUBLIC.test(path) && (await readFile(new URL(`..${path}`, import.meta.url)).catch(() => null));
  if (!body) return response.writeHead(404).end("Not found\n");
  response.writeHead(200, { "content-type": TYPES.get(extname(path)) ?? "text/plain", "cache-control": "no-cache" });
  response.end(body);
});

server.on("error", (error) => {
  console.error(`cannot serve the playground: ${error.message}; name another port`);
  process.exitCode = 1;
});
server.listen(Number(process.argv[2] ?? 8750), "127.0.0.1", () => {
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  console.log(`The playground is at http://127.0.0.1:${port}/playground/`);
});
