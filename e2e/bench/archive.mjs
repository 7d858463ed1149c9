// An archive of a manual: we crawl it in one call, and each peer is handed its pages to loop over. Then a large site.

import assert from "node:assert";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { memory, peers, us } from "./lib.mjs";

const manual = "/doc/python3.11/html/c-api/index.html";
const pagesInRound = 20;
const pagesToWarmUp = 4;
const rounds = 5;
const smallSites = [500, 5000];

/** @param {string} text */
const letters = (text) => text.normalize("NFKC").replace(/[^a-z]/gi, "");

/** @param {string} folder */
const pagesOf = (folder) => JSON.parse(fs.readFileSync(path.join(folder, "index.json"), "utf8")).pages;

/** @param {string} url Gives the last long word of a page's own text, which a whole capture must have. */
function lastWord(url) {
  const file = `/usr/share${new URL(url).pathname}`;
  const [body] = fs.readFileSync(file, "utf8").split('<div class="clearer">');
  const words = body.replace(/<[^>]*>|&\S+?;/g, " ").match(/[a-z]{6,}/gi);
  return words.at(-1);
}

/** @param {string} file */
const textOf = (file) =>
  file.endsWith(".pdf")
    ? execFileSync("pdftotext", ["-raw", file, "-"], { encoding: "utf8" })
    : fs.readFileSync(file, "utf8");

/** @param {import("./lib.mjs").Bench} bench Gives each peer's quickest way to open a page, and to save its text and its PDF. */
async function peerSteps(bench) {
  const [playwright, devTools, agent] = await Promise.all([
    bench.mcp(peers[0]),
    bench.mcp(peers[1]),
    bench.mcp(peers[2], ["--tools", "all"]),
  ]);
  const pageId = Number((await devTools.call("new_page", { url: "about:blank" })).match(/(\d+):.*\[selected\]/)[1]);
  await agent.call("agent_browser_tab_new", { label: "own" });
  await playwright.call("browser_tabs", { action: "new" });
  const { length } = (await playwright.call("browser_tabs", { action: "list" })).match(/^- \d+:/gm);
  return {
    [peers[0]]: {
      front: () => playwright.call("browser_tabs", { action: "select", index: length - 1 }),
      open: (url) => playwright.call("browser_navigate", { url }),
      md: (filename) => playwright.call("browser_snapshot", { filename }),
      pdf: (filename) => playwright.call("browser_pdf_save", { filename }),
    },
    [peers[1]]: {
      front: () => devTools.call("select_page", { pageId, bringToFront: true }),
      open: (url) => devTools.call("navigate_page", { pageId, type: "url", url }),
      md: async (file) => fs.writeFileSync(file, await devTools.call("take_snapshot", { pageId })),
    },
    [peers[2]]: {
      front: () => agent.call("agent_browser_tab_switch", { tab: "own" }),
      open: (url) => agent.call("agent_browser_open", { url }),
      md: async (file) => fs.writeFileSync(file, await agent.call("agent_browser_get_text", { selector: "body" })),
      pdf: (file) => agent.call("agent_browser_pdf", { path: file }),
    },
  };
}

/** @param {import("./lib.mjs").Bench} bench */
async function againstPeers(bench) {
  const ours = await bench.mcp(us);
  const folder = path.join(bench.dir, "archive");
  const crawl = (maxPages, markdown) =>
    ours.call("scan_page", { crawl: bench.site + manual, maxPages, markdown, outputPath: folder });
  await crawl(pagesInRound, "only");
  const urls = pagesOf(folder).map((page) => page.url);
  const chosen = (round) => urls.slice(0, round === 0 ? pagesToWarmUp : pagesInRound);
  const emptyFolder = () => {
    fs.rmSync(folder, { recursive: true });
    fs.mkdirSync(folder);
  };
  /** @param {{url: string, files: {path: string}[]}[]} pages */
  const check = (pages, round) => {
    assert.equal(pages.length, chosen(round).length);
    for (const { url, files } of pages) {
      for (const file of files)
        assert(letters(textOf(path.join(folder, file.path))).includes(lastWord(url)), file.path);
    }
  };
  const loop = (steps, kinds) => ({
    async before() {
      emptyFolder();
      await steps.front();
    },
    async run(round) {
      const pages = [];
      for (const [i, url] of chosen(round).entries()) {
        await steps.open(url);
        for (const kind of kinds) await steps[kind](path.join(folder, `${i}.${kind}`));
        pages.push({ url, files: kinds.map((kind) => ({ path: `${i}.${kind}` })) });
      }
      return pages;
    },
    check,
  });
  const allSteps = Object.entries(await peerSteps(bench));
  bench.latency = 100;
  for (const [what, markdown, kinds] of [
    ["text and PDFs", "beside", ["md", "pdf"]],
    ["text", "only", ["md"]],
  ]) {
    const able = allSteps.filter(([, steps]) => kinds.every((kind) => steps[kind]));
    const contenders = {
      [us]: {
        before: emptyFolder,
        run: (round) => crawl(chosen(round).length, markdown),
        check: (_, round) => check(pagesOf(folder), round),
      },
      ...Object.fromEntries(able.map(([name, steps]) => [name, loop(steps, kinds)])),
    };
    const title = `${pagesInRound} pages as ${what}, 100 ms for each request`;
    await bench.race(title, contenders, { rounds, target: "twice as fast" });
  }
  bench.latency = 0;
}

/** @param {import("./lib.mjs").Bench} bench Each small page links to ten further ones. */
async function atScale(bench) {
  const ours = await bench.mcp(us);
  const times = [];
  for (const count of smallSites) {
    for (let n = 0; n < count; n++) {
      const further = Array.from({ length: 10 }, (_, i) => n * 10 + i + 1).filter((to) => to < count);
      const links = further.map((to) => `<a href="${to}.html">Page ${to}</a>`).join(" ");
      bench.pages.set(`/${count}/${n}.html`, `<!doctype html><link rel=icon href=data:,><h1>Page ${n}</h1>${links}`);
    }
    const start = performance.now();
    const given = { crawl: `${bench.site}/${count}/0.html`, maxPages: count, markdown: "only", outputPath: `${count}` };
    assert.equal((await ours.json("scan_page", given)).written, count);
    times.push(performance.now() - start);
  }
  const [few, many] = smallSites.map((count) => count.toLocaleString("en"));
  const title = `${many} small pages as Markdown against ${few}`;
  bench.row(title, "times as long", { [us]: times[1] / times[0] }, { target: "about 10" });
  bench.row(
    "Daemon at its peak, over all these",
    "MB",
    { [us]: memory(bench.daemon(), "VmHWM") },
    { target: "under 100" },
  );
}

/** @param {import("./lib.mjs").Bench} bench */
export default async function (bench) {
  await againstPeers(bench);
  await atScale(bench);
}
