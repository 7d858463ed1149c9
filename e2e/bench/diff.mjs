// Comparing two captures: whole processes on a long real page with a banner inserted, and our limits.

import assert from "node:assert";
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import zlib from "node:zlib";
import { PNG } from "pngjs";
import { binary, listTokens, memory, modules, us } from "./lib.mjs";

const [width, height] = [1280, 20_000];

/** Writes a PNG of the given RGBA pictures one under another. Each is shifted sideways, so that no text repeats. */
async function stack(file, pictures) {
  const deflate = zlib.createDeflate({ level: 1 });
  const packed = deflate.toArray();
  for (const [index, data] of pictures.entries()) {
    const rows = Buffer.alloc(height * (1 + 4 * width));
    for (let y = 0; y < height; y++) {
      const row = data.subarray(4 * width * y, 4 * width * (y + 1));
      row.copy(rows, y * (1 + 4 * width) + 1, 4 * index);
      row.copy(rows, (y + 1) * (1 + 4 * width) - 4 * index, 0, 4 * index);
    }
    await new Promise((done) => deflate.write(rows, done));
  }
  deflate.end();
  const word = (n) => Buffer.from(n.toString(16).padStart(8, "0"), "hex");
  const chunk = (kind, ...parts) => {
    const body = Buffer.concat([Buffer.from(kind), ...parts]);
    return [word(body.length - 4), body, word(zlib.crc32(body))];
  };
  const header = chunk("IHDR", word(width), word(height * pictures.length), Buffer.from([8, 6, 0, 0, 0]));
  const magic = Buffer.from("89504e470d0a1a0a", "hex");
  fs.writeFileSync(file, Buffer.concat([magic, ...header, ...chunk("IDAT", ...(await packed)), ...chunk("IEND")]));
}

export default async function (bench) {
  const file = (name) => path.join(bench.dir, name);
  const run = (program, ...args) =>
    spawnSync(program, args, { env: bench.env, cwd: bench.dir, encoding: "utf8", maxBuffer: 1 << 30 });
  const diff = (...args) => JSON.parse(run(binary, "diff", ...args, "--json").stdout);

  // The peers need pictures of one size, so both are cut to the same height.
  const tab = await bench.cdp();
  await tab.send("Emulation.setScrollbarsHidden", { hidden: true });
  await tab.goto(bench.docs);
  for (const name of ["old.png", "new.png"]) {
    const clip = { x: 0, y: 0, width, height, scale: 1 };
    const { data } = await tab.send("Page.captureScreenshot", { captureBeyondViewport: true, clip });
    fs.writeFileSync(file(name), data, "base64");
    await tab.evaluate('import("/diff/edits.js").then((edits) => edits.banner())');
  }
  await tab.close();

  const odiff = path.join(modules, `@odiff/${os.platform()}-${os.arch()}/odiff`);
  const pixelmatch = path.join(modules, ".bin/pixelmatch");
  const shares = {};
  const peer = (name, program) => ({
    run: () => run(program, "old.png", "new.png", `${name}.png`),
    check({ stdout, stderr }) {
      shares[name] = Number((stdout + stderr).match(/([\d.]+)%/)[1]);
      fs.rmSync(file(`${name}.png`));
    },
  });
  const ours = {
    run: () => diff("old.png", "new.png", "--out", "ours.png"),
    check({ regions, changedFraction }) {
      const kinds = regions.map((region) => region.type);
      assert.deepEqual(kinds, ["inserted", "removed"], "the banner, and the rows that it pushed past the cut");
      shares[us] = 100 * changedFraction;
    },
  };
  await bench.race(
    "Diff of 1280 x 20,000 with a 40 px banner inserted, picture written",
    { [us]: ours, odiff: peer("odiff", odiff), pixelmatch: peer("pixelmatch", pixelmatch) },
    { target: "1.5 times as fast" },
  );
  bench.row("Reported as changed by that banner", "%", shares, { target: "under 2" });

  const [old, edited] = ["old.png", "new.png"].map((name) => PNG.sync.read(fs.readFileSync(file(name))).data);
  await stack(file("tall.png"), Array(10).fill(old));
  await stack(file("taller.png"), [edited, ...Array(9).fill(old)]);
  const server = await bench.mcp(us);
  const tall = await server.json("diff_captures", { oldPath: "tall.png", newPath: "taller.png" });
  assert(tall.regions[0].type === "inserted" && tall.changedFraction < 0.001);
  const peak = { [us]: memory(server.pid, "VmHWM") };
  bench.row("Peak memory, diff of 1280 x 200,000", "MB", peak, { target: "under 150" });
  const schema = listTokens(server.tools.filter((tool) => tool.name === "diff_captures"));
  bench.row("diff_captures in the tool list", "tokens", { [us]: schema }, { target: "under 130" });

  const write = (name, line) => fs.writeFileSync(file(name), Array.from({ length: 100_000 }, line).join(""));
  write("old.md", (_, i) => `Passage ${i} of the page, as it was written.\n`);
  write("near.md", (_, i) => `Passage ${i} of the page, as it was ${i % 100 ? "written" : "edited"}.\n`);
  write("other.md", (_, i) => `Line ${i} of another page altogether.\n`);
  for (const [name, how, lines] of [
    ["near.md", "nearly equal", 1000],
    ["other.md", "wholly different", 100_000],
  ]) {
    const contender = { run: () => diff("old.md", name), check: ({ added }) => assert.equal(added, lines) };
    await bench.race(`Diff of 100,000 lines, ${how}`, { [us]: contender }, { target: "under 1,000" });
  }
}
