// Runs the benchmark's sections, all or those named, each with a fresh browser and daemon.

import fs from "node:fs";
import { Bench, here } from "./lib.mjs";

const modules = fs.readdirSync(here).filter((file) => file.endsWith(".mjs") && file !== "run.mjs");
const named = process.argv.slice(2);

for (const section of named.length > 0 ? named : modules.map((file) => file.slice(0, -4))) {
  const { default: run } = await import(`./${section}.mjs`);
  if (!run) continue;
  const bench = new Bench();
  bench.section = section;
  try {
    await run(await bench.start());
  } finally {
    await bench.close();
  }
}
process.exit();
