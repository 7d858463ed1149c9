// Design extraction: one page in both schemes, against dembrandt, a crawl with components, and a very long table.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { promisify } from "node:util";
import { modules, us } from "./lib.mjs";
import { median } from "./standing.mjs";

export default async function design(bench) {
  const table = bench.onLongTable("Design", 60, (file) => bench.cli("design", "--url", file, "--out", "table"));
  assert.ok(table.contrast.pairs >= 2 && !table.pages[0].message, JSON.stringify(table));

  const client = await bench.mcp(us);
  const extract = (args) => client.json("extract_design", { outputPath: "design", ...args });
  const check = ({ directory, roles }) => {
    const tokens = fs.readFileSync(path.join(directory, "tokens.css"), "utf8");
    assert(tokens.includes(`${roles["primary action"]}: #4e73df;`), JSON.stringify(roles));
  };
  const env = { ...bench.env, BROWSER_CDP_ENDPOINT: bench.endpoint };
  const dembrandt = () =>
    promisify(execFile)(path.join(modules, ".bin/dembrandt"), [bench.dashboard, "--json-only"], {
      env,
      cwd: bench.dir,
    });

  await bench.race(
    "Design of the dashboard: both schemes (dembrandt: one scheme)",
    {
      [us]: { run: () => extract({ url: bench.dashboard }), check },
      dembrandt: { run: dembrandt, check: ({ stdout }) => assert.match(stdout, /4e73df/i) },
    },
    { target: "under 2,000, or ten times as fast" },
  );

  const times = [];
  for (let round = 0; round < 2; round++) {
    const start = performance.now();
    const result = await extract({ crawl: bench.dashboard, components: true });
    times.push((performance.now() - start) / 10);
    check(result);
    assert.equal(result.pages.filter((page) => page.ok && !page.message).length, 10);
    assert.ok(result.components.variants > 30);
  }
  bench.row("Ten-page crawl with components, a page", "ms", { [us]: median(times) }, { target: "under 3,000" });
}
