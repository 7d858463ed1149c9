// Driving: the time of each action, with its effect checked, and the tokens of schemas and replies.

import assert from "node:assert";
import fs from "node:fs";
import path from "node:path";
import { floor, listTokens, peers, tokens, us } from "./lib.mjs";

const coreTools =
  `navigate wait_for go_back get_content evaluate screenshot click fill press_key scroll tab_list tab_open
  tab_switch tab_close search wait_for_human check_page_status`.split(/\s+/);
const longPages = "functions stdtypes os re datetime argparse logging typing unittest itertools".split(" ");
const form = `<!doctype html><title>Form</title><label>Name <input id="field"></label>
  <button id="count" onclick="clicks++">Count</button><script>var clicks = 0</script>`;

// Each driver does the same actions in a tab of its own. `target` gives what click and fill take for a control, from
// its id and its name; `front` readies a driver that needs its tab in front. Neither is timed.

async function ours(bench) {
  const { call, tools } = await bench.mcp(us);
  return {
    tools,
    navigate: (url) => call("navigate", { url }),
    click: (selector) => call("click", { selector }),
    fill: (selector, value) => call("fill", { selector, value }),
    evaluate: (expression) => call("evaluate", { expression }),
    screenshot: (file) => call("screenshot", { path: file }),
    snapshot: () => call("snapshot"),
    read: () => call("get_content"),
  };
}

async function playwright(bench) {
  const { call, close } = await bench.mcp(peers[0]);
  await call("browser_tabs", { action: "new" });
  const { length } = (await call("browser_tabs", { action: "list" })).match(/^- \d+:/gm);
  return {
    front: () => call("browser_tabs", { action: "select", index: length - 1 }),
    navigate: (url) => call("browser_navigate", { url }),
    click: (target) => call("browser_click", { target }),
    fill: (target, text) => call("browser_type", { target, text }),
    evaluate: (expression) => call("browser_evaluate", { function: `() => ${expression}` }),
    screenshot: (filename) => call("browser_take_screenshot", { filename }),
    snapshot: () => call("browser_snapshot"),
    pdf: (filename) => call("browser_pdf_save", { filename }),
    close,
  };
}

async function devTools(bench) {
  const server = await bench.mcp(peers[1]);
  const pageId = Number((await server.call("new_page", { url: "about:blank" })).match(/(\d+):.*\[selected\]/)[1]);
  const call = (tool, given) => server.call(tool, { pageId, ...given });
  return {
    front: () => call("select_page", { bringToFront: true }),
    target: async (_, name) =>
      (await call("take_snapshot")).match(new RegExp(`uid=(\\S+) (?:textbox|button) "${name}`))[1],
    navigate: (url) => call("navigate_page", { type: "url", url }),
    click: (uid) => call("click", { uid }),
    fill: (uid, value) => call("fill", { uid, value }),
    evaluate: (expression) => call("evaluate_script", { function: `() => ${expression}` }),
    screenshot: (filePath) => call("take_screenshot", { filePath }),
    snapshot: () => call("take_snapshot"),
    wholePicture: (filePath) => call("take_screenshot", { filePath, fullPage: true }),
    close: () => server.close(),
  };
}

async function agentBrowser(bench) {
  const server = await bench.mcp(peers[2], ["--tools", "all"]);
  const call = (tool, given) => server.call(`agent_browser_${tool}`, given);
  await call("tab_new", { label: "own" });
  return {
    front: () => call("tab_switch", { tab: "own" }),
    navigate: (url) => call("open", { url }),
    pdf: (path) => call("pdf", { path }),
    wholePicture: (path) => call("screenshot", { path, fullPage: true }),
    close: () => server.close(),
    click: (selector) => call("click", { selector }),
    fill: (selector, text) => call("fill", { selector, text }),
    evaluate: (script) => call("eval", { script }),
    screenshot: (file) => call("screenshot", { path: file }),
    snapshot: () => call("snapshot", { interactive: false }),
  };
}

async function bare(bench) {
  const { send, goto, evaluate } = await bench.cdp();
  return {
    front: () => send("Page.bringToFront"),
    navigate: goto,
    async click(css) {
      const { x, y } = await evaluate(`document.querySelector("${css}").getBoundingClientRect().toJSON()`);
      for (const type of ["mousePressed", "mouseReleased"]) {
        await send("Input.dispatchMouseEvent", { type, x: x + 5, y: y + 5, button: "left", clickCount: 1 });
      }
    },
    async fill(css, text) {
      await evaluate(`document.querySelector("${css}").select()`);
      await send("Input.insertText", { text });
    },
    evaluate: async (expression) => String(await evaluate(expression)),
    screenshot: async (file) => fs.writeFileSync(file, (await send("Page.captureScreenshot")).data, "base64"),
    snapshot: async () => JSON.stringify(await send("Accessibility.getFullAXTree")),
  };
}

async function times(bench, drivers) {
  const target = "ahead of the fastest peer";
  const race = (title, contender) => {
    const entries = Object.entries(drivers).map(([name, driver]) => {
      const { page, before, ...rest } = contender(driver);
      async function prepare(round) {
        await driver.front?.();
        if (page && round === 0) await driver.navigate(page);
        await before?.(round);
      }
      return [name, { before: prepare, ...rest }];
    });
    return bench.race(title, Object.fromEntries(entries), { target });
  };
  // The mark is joined in the page, since some replies repeat the expression.
  const holds = async (driver, test) => assert.match(await driver.evaluate(`"holds:" + (${test})`), /holds:true/);

  for (const name of ["dashboard", "docs"]) {
    await race(`Navigate, ${name}`, (driver) => ({
      before: () => driver.navigate("about:blank"),
      run: (round) => driver.navigate(`${bench[name]}?n=${round}`),
      check: (_, round) => holds(driver, `location.search === "?n=${round}" && document.readyState === "complete"`),
    }));
    await race(`Snapshot, ${name}`, (driver) => ({
      run: driver.snapshot,
      check: (text) => assert.match(text, name === "docs" ? /ascii\(\)/ : /Generate Report/),
    }));
  }
  bench.pages.set("/form", form);
  const onControl = (id, name, act, test) => (driver) => {
    let control;
    return {
      page: `${bench.site}/form`,
      async before() {
        control = (await driver.target?.(id, name)) ?? `#${id}`;
      },
      run: (round) => driver[act](control, `Ada ${round}`),
      check: (_, round) => holds(driver, test(round)),
    };
  };
  await race(
    "Click",
    onControl("count", "Count", "click", (round) => `clicks === ${round + 1}`),
  );
  await race(
    "Fill",
    onControl("field", "Name", "fill", (round) => `field.value === "Ada ${round}"`),
  );
  await race("Evaluate", (driver) => ({
    run: (round) => driver.evaluate(`${round} + 4200`),
    check: (text, round) => assert.match(text, new RegExp(`${round + 4200}`)),
  }));
  const file = path.join(bench.dir, "view.png");
  await race("Screenshot, dashboard", (driver) => ({
    page: bench.dashboard,
    before: () => fs.rmSync(file, { force: true }),
    run: () => driver.screenshot(file),
    check: () => assert(fs.readFileSync(file).readUInt32BE(16) >= 1200 && fs.statSync(file).size > 20_000),
  }));
}

async function costs(bench, drivers) {
  const we = drivers[us];
  const row = (title, count, target) => bench.row(title, "tokens", { [us]: count }, { target });
  const core = we.tools.filter((tool) => coreTools.includes(tool.name));
  assert.equal(core.length, 17);
  row("The 17 core tools' schemas", listTokens(core), "at most 1,200");
  const replies = [await we.navigate(bench.docs), await we.navigate(bench.dashboard)];
  row("A navigate reply, the longer of two", Math.max(...replies.map(tokens)), "at most 60");
  row("A screenshot reply", tokens(await we.screenshot()), "at most 30");

  const snapshots = {};
  for (const name of [us, ...peers]) {
    await drivers[name].navigate(bench.dashboard);
    snapshots[name] = tokens(await drivers[name].snapshot());
  }
  bench.row("Snapshot, dashboard", "tokens", snapshots, { target: "at most half of the smallest peer's" });

  let total = 0;
  for (const name of longPages) {
    const [opened, read] = [await we.navigate(new URL(`${name}.html`, bench.docs).href), await we.read()];
    assert(fs.statSync(read.match(/all in (\S+)/)[1]).size > 20_000);
    total += tokens(opened) + tokens(read);
  }
  row("Opening and reading ten long pages (a preview of each, and a file with the rest)", total, "at most 5,000");
}

export const peerDrivers = { [peers[0]]: playwright, [peers[1]]: devTools, [peers[2]]: agentBrowser };

export default async function (bench) {
  const outline = bench.onLongTable("Snapshot", 11, (file) => {
    bench.cli("navigate", file);
    return bench.cli("snapshot");
  });
  assert.match(JSON.stringify(outline), /Ledger/);
  bench.cli("tab_close");
  const starts = { [us]: ours, ...peerDrivers, [floor]: bare };
  const drivers = {};
  for (const [name, start] of Object.entries(starts)) drivers[name] = await start(bench);
  await times(bench, drivers);
  await costs(bench, drivers);
}
