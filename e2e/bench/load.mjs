// What the daemon costs at rest, and how it grows with ten times the tabs and the clients.

import assert from "node:assert";
import fs from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { memory, us } from "./lib.mjs";

/** @param {number} pid The processor time of all its threads, in ms. */
const busyTime = (pid) =>
  fs
    .readdirSync(`/proc/${pid}/task`)
    .reduce(
      (sum, task) => sum + Number.parseInt(fs.readFileSync(`/proc/${pid}/task/${task}/schedstat`, "utf8"), 10) / 1e6,
      0,
    );

/** @param {import("./lib.mjs").Bench} bench */
export default async function (bench) {
  const ours = await bench.mcp(us);
  for (const format of ["pdf", "png"]) await ours.call("scan_page", { url: bench.docs, format, markdown: "beside" });
  await ours.call("navigate", { url: bench.dashboard });
  await delay(8000); // rest is what is measured here
  const before = busyTime(bench.daemon());
  await delay(10_000);
  bench.row(
    "Daemon at rest, after a PDF and a PNG of the docs",
    "MB",
    { [us]: memory(bench.daemon()) },
    { target: "under 25" },
  );
  bench.row(
    "Its processor time in 10 s of rest",
    "ms",
    { [us]: busyTime(bench.daemon()) - before },
    { target: "none" },
  );
  bench.row("The MCP server then", "MB", { [us]: memory(ours.pid) }, { target: "under 10" });
  bench.row("Of that, not shared with other processes", "MB", { [us]: memory(ours.pid, "RssAnon") });

  bench.pages.set("/small", "<!doctype html><link rel=icon href=data:,><title>Small</title><button>Go</button>");
  /** @param {typeof ours} client */
  async function errand(client) {
    await client.call("tab_open", { url: `${bench.site}/small` });
    await client.call("click", { selector: "button" });
    assert.match(await client.call("snapshot"), /button "Go"/);
  }
  /** @type {Record<string, (count: number) => Promise<Array<typeof ours>>>} */
  const loads = {
    async tabs(count) {
      const client = await bench.mcp(us);
      for (let i = 0; i < count; i++) await errand(client);
      return [client];
    },
    async clients(count) {
      const clients = await Promise.all(Array.from({ length: count }, () => bench.mcp(us)));
      await Promise.all(clients.map(errand));
      return clients;
    },
  };
  for (const [what, load] of Object.entries(loads)) {
    const [times, peaks] = /** @type {number[][]} */ ([[], []]);
    for (const count of [4, 40]) {
      bench.cli("stop");
      bench.cli("tabs");
      const start = performance.now();
      const clients = await load(count);
      times.push(performance.now() - start);
      peaks.push(memory(bench.daemon(), "VmHWM"));
      for (const client of clients) client.close();
    }
    const target = "at most 10";
    bench.row(`40 ${what} against 4`, "times as long", { [us]: times[1] / times[0] }, { target });
    bench.row(`40 ${what} against 4`, "times the daemon's memory", { [us]: peaks[1] / peaks[0] }, { target });
  }
}
