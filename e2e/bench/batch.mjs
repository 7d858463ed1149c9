// Fifty pages as PDFs: ours in one call, the peers' in turn.

import assert from "node:assert";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { peerDrivers } from "./drive.mjs";
import { peers, us } from "./lib.mjs";

/** @param {string} text */
const letters = (text) => text.normalize("NFKC").replace(/[^a-z]/gi, "");

/** @param {import("./lib.mjs").Bench} bench */
export default async function (bench) {
  const folder = "/doc/python3.11/html/library";
  const names = fs
    .readdirSync(`/usr/share${folder}`)
    .filter((_, i) => i % 6 === 0)
    .slice(0, 50);
  const endings = names.map((name) => {
    const [body] = fs.readFileSync(`/usr/share${folder}/${name}`, "utf8").split('<div class="clearer">');
    return letters(body.replace(/<[^>]*>|&\S+?;/g, "")).slice(-12);
  });
  const ours = await bench.mcp(us);
  const file = (/** @type {number} */ i) => path.join(bench.dir, `${String(i + 1).padStart(2, "0")}.pdf`);
  /**
   * @param {(urls: string[]) => Promise<unknown>} print Round 0, which only warms up, has ten pages.
   * @param {() => Promise<unknown>} [front]
   */
  const contender = (print, front) => {
    const chosen = (/** @type {number} */ round) => names.slice(0, round === 0 ? 10 : 50);
    return {
      before: () => Promise.all([front?.(), ...names.map((_, i) => fs.promises.rm(file(i), { force: true }))]),
      run: (/** @type {number} */ round) => print(chosen(round).map((name) => `${bench.site}${folder}/${name}`)),
      check(/** @type {unknown} */ _, /** @type {number} */ round) {
        for (const i of chosen(round).keys()) {
          const text = execFileSync("pdftotext", ["-raw", file(i), "-"], { encoding: "utf8" });
          assert(letters(text).includes(endings[i]), `${names[i]} lacks ${endings[i]}`);
        }
      },
    };
  };
  const contenders = { [us]: contender((urls) => ours.call("scan_page", { urls, fileName: "{n}" })) };
  for (const name of [peers[0], peers[2]]) {
    const peer = await peerDrivers[name](bench);
    contenders[name] = contender(async (urls) => {
      for (const [i, url] of urls.entries()) {
        await peer.navigate(url);
        await peer.pdf(file(i));
      }
    }, peer.front);
  }
  const options = { rounds: 5, target: "1.5 times as fast" };
  await bench.race("50 pages as PDFs, on loopback", contenders, options);
  bench.latency = 100;
  await bench.race("50 pages as PDFs, 100 ms for each request", contenders, options);
}
