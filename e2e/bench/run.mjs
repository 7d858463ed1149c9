// Runs the benchmark's sections, all or those named, each with a fresh browser and daemon, and records their rows.

import { Bench } from "./lib.mjs";
import { record, sections } from "./report.mjs";

const named = process.argv.slice(2);
for (const section of named.length > 0 ? named : sections()) {
  const { default: run } = await import(`./${section}.mjs`);
  const bench = new Bench();
  try {
    await run(await bench.start());
    record(section, bench.rows);
  } catch (error) {
    console.error(`The section ${section} failed:`, error);
    process.exitCode = 1;
  } finally {
    await bench.close();
  }
}
process.exit();
