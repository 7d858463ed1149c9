// Whole-page captures: their time against a plain print or screenshot, their growth, and whether PDF and PNG agree.

import assert from "node:assert";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { PNG } from "pngjs";
import { peerDrivers } from "./drive.mjs";
import { floor, memory, peers, us } from "./lib.mjs";
import { labelledPages } from "./markdown-pages.mjs";
import { median } from "./standing.mjs";

const realPages = {
  "doc/python3.11/html": ["index", "tutorial/introduction", "library/math", "genindex-Q"],
  "doc/python-django-doc/html": ["intro/tutorial01"],
  "doc/python-typer-doc/html": ["tutorial/prompt/index", "features/index"],
  "doc/python-attr-doc/html": ["overview"],
  "doc/mkdocs/html": ["getting-started"],
  "doc/rust-doc/html": ["std/fmt/trait.Write", "book/ch01-02-hello-world"],
  "doc/libjsoncpp-doc": ["index"],
  "doc/libcommons-lang3-java/api": ["org/apache/commons/lang3/CharSet"],
  "doc/apache2-doc/manual/en": ["mod/mod_dir"],
  "doc/postgresql-doc-15/html": ["datatype-numeric"],
  "doc/git-doc": ["git-init"],
  "npm/startbootstrap-sb-admin-2": ["index", "tables", "cards", "login"],
};

const run = (program, ...args) => execFileSync(program, args, { encoding: "utf8", maxBuffer: 1 << 30 });
const heightOf = (png) => png.readUInt32BE(20);

/** The mean of each colour in each square of 16 px. */
function squares({ width, height, data }) {
  const across = width >> 4;
  const sums = new Float32Array(across * (height >> 4) * 3);
  for (let y = 0; y < (height & ~15); y++) {
    for (let x = 0; x < (width & ~15); x++) {
      for (let c = 0; c < 3; c++) sums[((y >> 4) * across + (x >> 4)) * 3 + c] += data[(y * width + x) * 4 + c] / 256;
    }
  }
  return sums;
}

/** The share of squares, in percent, whose colour is within an eighth of the range in both pictures. */
function agreement(...files) {
  const [a, b] = files.map((file) => squares(PNG.sync.read(fs.readFileSync(file))));
  const same = a.filter((_, i) => i % 3 === 0 && [i, i + 1, i + 2].every((at) => Math.abs(a[at] - b[at]) < 32));
  return (300 * same.length) / Math.max(a.length, b.length);
}

async function raceOnDocs(bench, ours) {
  // Each has a tab of its own, so that none pays for what another has left running in it. All but ours are put in front.
  await (await bench.cdp()).goto(bench.docs);
  const { tabs } = await ours.json("list_tabs");
  const { tabId } = tabs.find((tab) => tab.url === bench.docs);
  const scan = (outputPath) => ours.call("scan_page", { tabId, outputPath });
  const drivers = { [us]: { pdf: scan, wholePicture: scan } };
  for (const name of peers) {
    drivers[name] = await peerDrivers[name](bench);
    await drivers[name].navigate(bench.docs);
  }
  const bare = await bench.cdp();
  await bare.goto(bench.docs);
  const saved = (method, params) => async (file) =>
    fs.writeFileSync(file, (await bare.send(method, params)).data, "base64");
  drivers[floor] = {
    front: () => bare.send("Page.bringToFront"),
    pdf: saved("Page.printToPDF", { printBackground: true }),
    wholePicture: saved("Page.captureScreenshot", { captureBeyondViewport: true }),
  };

  const race = (title, job, fileName, check) => {
    const file = path.join(bench.dir, fileName);
    const contender = (driver) => ({
      before: () => Promise.all([driver.front?.(), fs.promises.rm(file, { force: true })]),
      run: () => driver[job](file),
      check: () => check(file),
    });
    const able = Object.entries(drivers).filter(([, driver]) => driver[job]);
    const contenders = Object.fromEntries(able.map(([name, driver]) => [name, contender(driver)]));
    return bench.race(title, contenders, { target: "ahead of the fastest peer" });
  };
  const wholePDF = (pdf) => assert.match(run("pdftotext", pdf, "-"), /Note that the parser only accepts/);
  const wholePNG = (png) => assert(heightOf(fs.readFileSync(png)) > 30_000);
  await race("PDF of an open tab, docs (the others use print styles)", "pdf", "docs.pdf", wholePDF);
  await race("Full PNG of an open tab, docs", "wholePicture", "docs.png", wholePNG);
  for (const name of peers) drivers[name].close();
}

async function growth(bench, ours) {
  for (const format of ["png", "pdf"]) {
    const times = [];
    for (const height of [20_000, 200_000]) {
      const start = performance.now();
      const url = `${bench.site}/capture/tall.html?${height / 500}`;
      const result = await ours.json("scan_page", { url, format, pageSize: "auto" });
      times.push(performance.now() - start);
      assert.equal(format === "png" ? heightOf(fs.readFileSync(result.path)) : result.height, height);
    }
    const title = `${format.toUpperCase()} of 200,000 px against one of 20,000`;
    bench.row(title, "times as long", { [us]: times[1] / times[0] }, { target: "at most 12" });
  }
  bench.row(
    "Daemon at its peak, with a PNG of 200,000 px",
    "MB",
    { [us]: memory(bench.daemon(), "VmHWM") },
    { target: "under 150" },
  );
}

async function agree(bench, ours) {
  const urls = Object.entries(realPages).flatMap(([root, names]) =>
    names.map((name) => `${bench.site}/${root}/${name}.html`),
  );
  const scan = async (format) =>
    (await ours.json("scan_page", { urls, format, pageSize: "auto", fileName: "{n}" })).results;
  const [pdfs, pictures] = [await scan("pdf"), await scan("png")];
  const scores = pdfs.map((pdf, i) => {
    assert(pdf.ok && pictures[i].ok && !pdf.httpStatus, JSON.stringify(pdf));
    run("pdftoppm", "-png", "-singlefile", "-scale-to-x", `${pdf.width}`, "-scale-to-y", "-1", pdf.path, pdf.path);
    return agreement(`${pdf.path}.png`, pictures[i].path);
  });
  const cell = { value: median(scores), low: Math.min(...scores), high: Math.max(...scores) };
  bench.row(
    `The PDF, drawn by pdftoppm, agrees with the PNG, ${urls.length} real pages`,
    "% of 16 px squares",
    { [us]: cell },
    { higherIsBetter: true },
  );
}

/** Ordinary pages are whole, so each of these results is a false alarm unless its message shows otherwise. */
export async function falseAlarms(bench, ours) {
  const pages = labelledPages();
  const alarms = [];
  for (const { name, address, html } of pages) {
    bench.pages.set(address, html);
    const { truncated } = await ours.json("scan_page", { url: bench.site + address, markdown: "beside" });
    if (truncated) alarms.push(`${name}: ${truncated.message}`);
  }
  for (const alarm of alarms) console.log(alarm);
  bench.row(`Said to be truncated, of ${pages.length} ordinary pages`, "pages", { [us]: alarms.length });
}

export default async function (bench) {
  const scan = (file) => bench.cli("scan", file, "--out", "table.pdf", "--timeout", "600");
  const table = bench.onLongTable("PDF", 29, scan);
  assert.deepEqual(table.truncated.reasons, ["height"]);
  assert.match(run("pdftotext", table.path, "-"), /Item 9000\b/);
  bench.cli("stop"); // so that the next daemon's peak is not the table's
  const ours = await bench.mcp(us);
  await raceOnDocs(bench, ours);
  await growth(bench, ours);
  await agree(bench, ours);
  await falseAlarms(bench, ours);
}
