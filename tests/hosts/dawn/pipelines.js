// Times how long Dawn takes to make a compute pipeline from each shader of some folders.
//
//   node pipelines.js ROUNDS FOLDER...
//
// The folders have files of the same names. For each name it prints a line of JSON: the least processor time in each
// folder, in microseconds, or null if Dawn refuses that shader. The folders take turns, so that a change in the machine's
// speed touches all alike.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { failureOf, openDevice } from "./device.js";

// Each round must compile in full.
process.env.MESA_SHADER_CACHE_DISABLE = "true";
const device = await openDevice({ raiseLimits: true });
let made = 0;

/** @type {(code: string) => Promise<number | null>} */
async function time(code) {
  let spent = 0;
  const failure = await failureOf(device, async () => {
    const before = process.cpuUsage();
    // Dawn would recognise a text that it has seen.
    const module = device.createShaderModule({ code: `${code}\n// ${made++}` });
    device.createComputePipeline({ layout: "auto", compute: { module } });
    const { user, system } = process.cpuUsage(before);
    spent = user + system;
  });
  if (failure) console.error(failure);
  return failure ? null : spent;
}

const [rounds, ...folders] = process.argv.slice(2);
for (const name of readdirSync(folders[folders.length - 1]).sort()) {
  const shaders = folders.map((folder) => readFileSync(join(folder, name), "utf8"));
  /** @type {(number | null)[]} */
  const least = shaders.map(() => Infinity);
  for (let round = 0; round < Number(rounds); round++) {
    for (const [position, code] of shaders.entries()) {
      const before = least[position];
      if (before === null) continue;
      const spent = await time(code);
      least[position] = spent === null ? null : Math.min(before, spent);
    }
  }
  console.log(JSON.stringify({ name, times: least }));
}
process.exit(0);
