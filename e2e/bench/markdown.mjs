// Markdown: how much of real pages it holds, its main content against two extractors, the round trip, and its speed.

// biome-ignore-all lint/performance/useDomNodeTextContent: the rendered text is what is measured

import assert from "node:assert";
import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import MarkdownIt from "markdown-it";
import { peerDrivers } from "./drive.mjs";
import { here, longTableRows, peers, us } from "./lib.mjs";
import { extractorScripts, labelledPages, labelledText } from "./markdown-pages.mjs";

const parser = new MarkdownIt({ html: true, xhtmlOut: true });
const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;
const words = (text) =>
  text
    .toLowerCase()
    .replace(/[\u00ad\u200b]/g, "")
    .match(/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]|(?:(?![\u3000-\u9fff])[\p{L}\p{N}])+/gu) ?? [];
/** Runs of four words, the unit of the public article benchmarks. */
const shingles = (text) => words(text).flatMap((_, i, all) => (i < 3 ? [] : all.slice(i - 3, i + 1).join(" ")));

/** The items of `wanted` that `found` does not have as often. */
function missing(wanted, found) {
  const left = new Map();
  for (const item of found) left.set(item, (left.get(item) ?? 0) + 1);
  return wanted.filter((item) => left.set(item, (left.get(item) ?? 0) - 1).get(item) < 0);
}

const textOf = (html) =>
  parser.utils.unescapeAll(
    html
      .replace(/<\/?(a|b|i|s|u|em|strong|code|span|sub|sup|var|kbd|tt|abbr|font|mark|wbr)\b[^>]*>/gi, "")
      .replace(/<[^>]*>/g, " ")
      .replaceAll("\\", "\\\\"),
  );

/** Runs in the page: what Chromium says is shown, and what the two extractors make of it. */
function observe() {
  const shown = (found) => [...document.querySelectorAll(found)].filter((element) => element.checkVisibility());
  return {
    text: document.body.innerText,
    unchosen: shown("select").flatMap((menu) => [...menu.options].filter((o) => !o.selected).map((o) => o.text)),
    code: shown("pre:not(pre pre)").map((element) => element.innerText),
    titles: shown("h1").map((element) => element.innerText),
    Readability: new globalThis.Readability(document.cloneNode(true)).parse()?.content ?? "",
    Defuddle: new globalThis.Defuddle(document).parse().content,
  };
}

async function measureRealPages(bench, ours) {
  const pages = labelledPages().map((page) => ({ ...page, url: bench.site + page.address }));
  for (const page of pages) bench.pages.set(page.address, page.html);
  const extractors = extractorScripts();
  const tab = await bench.cdp();
  const total = { words: 0, lost: 0, code: 0, inexact: 0 };
  const bare = (code) => code.replaceAll("\u00a0", " ").replace(/\n$/, "");
  for (const page of pages) {
    await tab.goto(page.url);
    const { tabs } = await ours.json("list_tabs");
    const { tabId } = tabs.find((listed) => listed.url === page.url);
    const capture = async (content) => {
      const result = await ours.json("scan_page", {
        tabId,
        content,
        markdown: "only",
        hide: [],
        outputPath: "page.md",
      });
      return fs.readFileSync(result.path, "utf8").replace(/^---\n.*?\n---\n/s, "");
    };
    const [whole, main] = [await capture("page"), await capture("main")];
    const content = await tab.evaluate(`(${labelledText})(${JSON.stringify(page.content)})`);
    const seen = await tab.evaluate(`${extractors};\n(${observe})()`);
    assert(content, `${page.name} has no ${page.content}`);

    // innerText has every option of a closed menu, which a person does not see.
    const visible = missing(words(seen.text), words(seen.unchosen.join(" ")));
    const lost = missing(visible, words(textOf(parser.render(whole))));
    const fences = parser.parse(whole, {}).filter((token) => token.type === "fence");
    const inexact = missing(
      seen.code.filter((code) => code.trim()).map(bare),
      fences.map((fence) => bare(fence.content)),
    );
    if (lost.length + inexact.length > 0) console.error(`${page.name} lost:`, lost.slice(0, 30).join(" "), inexact);
    total.words += visible.length;
    total.lost += lost.length;
    total.code += seen.code.length;
    total.inexact += inexact.length;

    // The extractors give the title apart, so it counts for nobody.
    const untitled = (text) =>
      shingles(seen.titles.reduce((rest, title) => rest.replace(words(title).join(" "), ""), words(text).join(" ")));
    const wanted = untitled(content);
    const score = (html) => {
      const found = untitled(textOf(html));
      const right = wanted.length - missing(wanted, found).length;
      return { precision: right / found.length || 0, recall: right / wanted.length };
    };
    page.scores = {
      [us]: score(parser.render(main)),
      Readability: score(seen.Readability),
      Defuddle: score(seen.Defuddle),
    };
  }
  await tab.close();

  const higher = (target) => ({ target, higherIsBetter: true });
  const share = (lost, all) => ({ [us]: `${(100 - (100 * lost) / all).toFixed(2)} (${all - lost} of ${all})` });
  bench.row(
    `Visible words in the Markdown, ${pages.length} real pages`,
    "%",
    share(total.lost, total.words),
    higher("99.5"),
  );
  bench.row("Code blocks that are exact", "%", share(total.inexact, total.code), higher("100"));
  const f1 = (precision, recall) => (2 * precision * recall) / (precision + recall);
  const report = (title, chosen, measure, target) => {
    const average = (name, key) => mean(chosen.map((page) => page.scores[name][key]));
    const cells = Object.keys(chosen[0].scores).map((name) => [
      name,
      measure(average(name, "precision"), average(name, "recall")),
    ]);
    bench.row(`Main content, ${chosen.length} ${title}`, "0 to 1", Object.fromEntries(cells), higher(target));
  };
  const heldOut = pages.filter((page) => page.heldOut);
  report("held-out pages: F1", heldOut, f1, "ahead of both; 0.97");
  report("held-out pages: text kept (recall)", heldOut, (_, recall) => recall, "ahead of both");
  report("held-out pages: clutter dropped (precision)", heldOut, (precision) => precision, "ahead of both");
  report(
    "news pages: F1",
    pages.filter((page) => page.news),
    f1,
  );
  report(
    "documentation and dashboard pages: F1",
    pages.filter((page) => !page.news),
    f1,
  );
}

async function measureRoundTrip(bench, ours) {
  const isRaw = (tokens) => tokens.some((token) => /^html|image/.test(token.type) || isRaw(token.children ?? []));
  const examples = createRequire(path.join(here, "../package.json"))("commonmark-spec")
    .tests.filter((example) => !isRaw(parser.parse(example.markdown.replaceAll("→", "\t"), {})))
    .map((example) => example.html.replaceAll("→", "\t"));
  const url = `${bench.site}/examples`;
  bench.pages.set("/examples", `<!doctype html>${examples.join("<p>NEXT</p>")}`);
  const { path: file } = await ours.json("scan_page", { url, markdown: "only", hide: [], outputPath: "page.md" });
  const parts = fs
    .readFileSync(file, "utf8")
    .replace(/^---\n.*?\n---\n/s, "")
    .split(/^NEXT$/m);
  // Links are made absolute, and white space that a browser does not draw is dropped.
  const comparable = (html) =>
    html
      .replace(/href="([^"]*)"/g, (_, href) => decodeURIComponent(URL.parse(href, url)?.href ?? href))
      .replace(
        /<pre>.*?<\/pre>|\s*<\/?(?:p|li|ul|ol|blockquote|h\d|br|hr)\b[^>]*>\s*|[ \t\n]+/gs,
        (part) => part.trim() || " ",
      )
      .trim();
  const same = examples.filter((html, i) => comparable(html) === comparable(parser.render(parts[i])));
  const cells = { [us]: (100 * same.length) / examples.length };
  bench.row(`Round trip of ${examples.length} CommonMark examples`, "%", cells, { target: "95", higherIsBetter: true });
}

async function measureSpeed(bench, ours) {
  const folder = "/doc/python3.11/html/library/";
  const partsOf = (name) => fs.readFileSync(`/usr/share${folder}${name}`, "utf8").match(/(.*?<body>)(.*)<\/body>/s);
  const [, head, first] = partsOf("datetime.html");
  const body = first + partsOf("calendar.html")[2]; // together, about 100,000 characters
  const urlOf = (times) => {
    bench.pages.set(`${folder}${times}.html`, `${head}${body.repeat(times)}<p>The very end</p>`);
    return `${bench.site}${folder}${times}.html`;
  };
  const url = urlOf(1);
  const read = {
    run: () => ours.call("get_content"),
    check: (reply) => assert.match(fs.readFileSync(reply.match(/\/\S+\.md/g).at(-1), "utf8"), /The very end/),
  };
  await ours.call("navigate", { url });
  const length = Number(
    JSON.parse(await ours.call("evaluate", { expression: "document.body.innerText.length" })).result,
  );
  // No peer makes Markdown of a tab. Its fastest way to the text is innerText, and its own way is a snapshot.
  const [asText, asSnapshot] = [{ [us]: read }, { [us]: read }];
  for (const name of peers) {
    const peer = await peerDrivers[name](bench);
    await peer.navigate(url);
    const timed = (run) => ({ before: peer.front, run, check: (reply) => assert.match(reply, /datetime/) });
    asText[name] = timed(() => peer.evaluate("document.body.innerText"));
    asSnapshot[name] = timed(peer.snapshot);
  }
  const race = (title, contenders, target) => bench.race(title, contenders, { target });
  const size = `${length.toLocaleString("en")} characters`;
  const { cells } = await race(`get_content, or a peer's innerText, of ${size}`, asText, "the fastest");
  await race("get_content, or a peer's snapshot, of the same", asSnapshot, "twice as fast");
  const readOn = {
    run: () => ours.call("get_content", { offset: 50_000 }),
    check: (reply) => assert.match(reply, /next offset: 53000/),
  };
  await race("get_content from an offset in it", { [us]: readOn });

  await ours.call("navigate", { url: urlOf(10) });
  await bench.race("Ten times as much", { [us]: read }, { rounds: 1 });
  const growth = bench.rows.pop().cells[us].value / cells[us].value;
  bench.row("get_content of ten times as much", "times as long", { [us]: growth }, { target: "about 10" });
}

export default async function (bench) {
  const markdown = bench.onLongTable("Markdown", 25, (file) =>
    bench.cli("scan", file, "--markdown", "only", "--out", "table.md"),
  );
  assert.equal(fs.readFileSync(markdown.path, "utf8").match(/^\| \d+ \| Item/gm).length, longTableRows);
  const ours = await bench.mcp(us);
  await measureRealPages(bench, ours);
  await measureRoundTrip(bench, ours);
  await measureSpeed(bench, ours);
}
