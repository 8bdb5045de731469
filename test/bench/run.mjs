// Measures each piece of work beside its baseline: npm run bench -- [group…]
import { cpus } from "node:os";
import { core, firstVerdict, freshSchema, keystroke, repair } from "./calls.mjs";
import { imports, largeFiles, log, scaling, stats, statsFollowed } from "./files.mjs";
import { proxy, proxyEndurance, proxyPeers, proxyStreams } from "./proxy.mjs";
import { view } from "./view.mjs";

const groups = {
  core,
  freshSchema,
  repair,
  firstVerdict,
  keystroke,
  stats,
  statsFollowed,
  log,
  largeFiles,
  imports,
  view,
  scaling,
  proxy,
  proxyPeers,
  proxyStreams,
  proxyEndurance,
};
const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(groups);
if (!chosen.every((name) => name in groups)) {
  throw new Error(`The groups are ${Object.keys(groups).join(", ")}.`);
}

console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0]?.model}\n`);
for (const name of chosen) await groups[name]();
