// The editor with a capture of 60,000 px: how soon it shows, what it holds in memory, and how long saving takes.

import assert from "node:assert";
import { execFileSync, spawn } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import WebSocket from "ws";
import { binary, chromeFlags, here, memory, us } from "./lib.mjs";
import { median } from "./standing.mjs";

const deadlineMs = 60_000;

/** Asks until there is an answer. */
async function eventually(ask) {
  for (const deadline = Date.now() + deadlineMs; Date.now() < deadline; await pause(20)) {
    const answer = await Promise.resolve()
      .then(ask)
      .catch(() => null);
    if (answer) return answer;
  }
  throw new Error(`gave up on ${ask}`);
}

/** Gives a function that calls another function in the target whose address holds the text. */
async function inspect(port, address) {
  const target = await eventually(async () =>
    (await (await fetch(`http://127.0.0.1:${port}/json/list`)).json()).find(({ url }) => url.includes(address)),
  );
  const socket = new WebSocket(target.webSocketDebuggerUrl);
  await new Promise((resolve) => socket.once("open", resolve));
  return (call, ...args) =>
    new Promise((resolve, reject) => {
      setTimeout(() => reject(new Error(`no answer to ${call}`)), deadlineMs);
      socket.on("message", function hear(data) {
        const { id, result } = JSON.parse(data);
        if (!id) return;
        socket.off("message", hear);
        if (result?.result && !result.exceptionDetails) resolve(result.result.value);
        else reject(new Error(data));
      });
      const params = { expression: `(${call})(...${JSON.stringify(args)})`, awaitPromise: true, returnByValue: true };
      socket.send(JSON.stringify({ id: 1, method: "Runtime.evaluate", params }));
    });
}

/** In the editor: the time from the end of the capture until its first tile is drawn. */
async function firstView() {
  const ended = await new Promise((resolve) =>
    chrome.storage.session.onChanged.addListener((changes) => {
      if (Object.values(changes).some(({ newValue }) => newValue && !newValue.step && !newValue.length)) {
        resolve(performance.now());
      }
    }),
  );
  if (document.body.dataset.state === "failed") throw new Error(document.getElementById("step").textContent);
  while (!document.querySelector("#tiles canvas")) await new Promise(requestAnimationFrame);
  await new Promise(requestAnimationFrame);
  return performance.now() - ended;
}

/** In the editor: scrolls to the end, and gives the most megapixels that were loaded at once. */
async function scrollThrough() {
  const viewport = document.getElementById("viewport");
  let most = 0;
  for (let top = 0; top < viewport.scrollHeight; top += 1500) {
    viewport.scrollTop = top;
    await new Promise((resolve) => setTimeout(resolve, 50));
    const pictures = [...document.querySelectorAll("#tiles canvas")];
    most = Math.max(
      most,
      pictures.reduce((sum, p) => sum + p.width * p.height, 0),
    );
  }
  while (!document.querySelector("#tiles > :last-child canvas")) await new Promise(requestAnimationFrame);
  return most / 1e6;
}

/** In the editor: blacks out a box and saves, and gives the time that took and the file. */
async function save() {
  const status = document.getElementById("status");
  document.getElementById("add").click();
  const start = performance.now();
  document.getElementById("save").click();
  while (status.textContent.endsWith("…")) await new Promise(requestAnimationFrame);
  const time = performance.now() - start;
  return { time, file: (await chrome.downloads.search({ orderBy: ["-startTime"] }))[0].filename };
}

export default async function (bench) {
  const dir = fs.mkdtempSync(path.join(bench.dir, "editor"));
  const env = { PATH: process.env.PATH, HOME: dir, PAGE_SCANNER_HOME: path.join(dir, "home") };
  const cli = (...args) => JSON.parse(execFileSync(binary, [...args, "--json"], { env }));
  const flags = ["--headless", "--window-size=1280,860", "--remote-debugging-port=0", `--user-data-dir=${dir}`];
  const extension = `--load-extension=${path.join(here, "../../extension")}`;
  const address = `${bench.site}/editor/report.html?rows=780`;
  const browser = spawn("chromium", [...flags, ...chromeFlags, extension, "about:blank"], {
    env,
    stdio: "ignore",
    detached: true,
  });
  try {
    const port = await eventually(() => fs.readFileSync(path.join(dir, "DevToolsActivePort"), "utf8").split("\n")[0]);
    const settings = await inspect(port, "/settings.html");
    const { port: bridge, token } = cli("pair", "--no-wait");
    await eventually(() =>
      settings(
        (port, token) => chrome.storage.local.set({ enabled: true, through: "port", port, token }).then(() => true),
        bridge,
        token,
      ),
    );
    cli("tabs"); // waits for the extension to connect
    const tabId = await settings(async (url) => (await chrome.tabs.create({ url })).id, address);
    await eventually(() => settings(async (id) => (await chrome.tabs.get(id)).status === "complete", tabId));
    const worker = await inspect(port, "/worker.js");
    const figures = { view: [], pixels: [], resident: [], save: [] };
    for (let round = 0; round < 3; round++) {
      await worker(async (id) => chrome.action.onClicked.dispatch(await chrome.tabs.get(id)) && null, tabId);
      const editor = await inspect(port, "/editor.html");
      await eventually(() => editor(() => Boolean(chrome.storage)));
      figures.view.push(await editor(firstView));
      assert(Number(await editor(() => document.querySelector("#crop [name=height]").value)) >= 59_000);
      figures.pixels.push(await editor(scrollThrough));
      const processes = execFileSync("ps", ["-o", "pid=,args=", "-g", String(browser.pid)], { encoding: "utf8" });
      figures.resident.push(memory(processes.match(/^\s*(\d+) .*--extension-process/m)[1]));
      const saved = await editor(save);
      assert(execFileSync("pdftotext", [saved.file, "-"], { encoding: "utf8" }).includes("Row 700 "));
      figures.save.push(saved.time);
      await settings(async () =>
        chrome.tabs.remove((await chrome.tabs.query({})).find(({ url }) => url.includes("/editor.html")).id),
      );
    }
    const row = (title, unit, values, target) =>
      bench.row(`Editor, 60,000 px: ${title}`, unit, { [us]: median(values) }, { target });
    row("first view after the capture ends", "ms", figures.view, "under 1,000");
    row("most tiles loaded while scrolling, of 76 in all", "megapixels", figures.pixels, "bounded by the screen");
    row("the extension's process after scrolling through", "MB", figures.resident, "under 250");
    row("save a vector PDF with a black-out", "ms", figures.save);
  } finally {
    process.kill(-browser.pid, "SIGKILL");
    cli("stop");
  }
}
