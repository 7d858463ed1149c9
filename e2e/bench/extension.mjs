// What the extension and its helper add: the same scans of one visible Chromium through them and over its DevTools port.

import assert from "node:assert";
import { execFileSync, spawn } from "node:child_process";
import { createHmac } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import readline from "node:readline";
import { setTimeout as pause } from "node:timers/promises";
import { createWebSocketStream, WebSocketServer } from "ws";
import { chromeFlags, floor, us } from "./lib.mjs";

const settingsPage = "chrome-extension://jpnklmnakemlpfkjgkmpbbfehkhlcplp/settings.html";

/** Starts a visible Chromium with the extension, presses Connect and Allow, and gives its DevTools address. */
async function personsBrowser(bench) {
  const start = (program, args, env) => {
    const child = spawn(program, args, { env: { ...bench.env, ...env }, detached: true });
    bench.onClose(() => process.kill(-child.pid, program === "chromium" ? "SIGKILL" : "SIGTERM"));
    return child;
  };
  const x = start("Xvfb", ["-displayfd", "1", "-screen", "0", "1600x1200x24", "-nolisten", "tcp"]);
  const display = { DISPLAY: `:${String(await once(x.stdout, "data")).trim()}` };
  await once(start("openbox", ["--sm-disable", "--startup", "echo ready"], display).stdout, "data");
  const profile = fs.mkdtempSync(path.join(bench.dir, "person"));
  const { extensionFolder } = bench.cli("install", "--browser-dir", profile);
  const flags = [`--user-data-dir=${profile}`, `--load-extension=${extensionFolder}`, "--remote-debugging-port=0"];
  flags.push("--window-size=1448,1100", "--password-store=basic", "--test-type", ...chromeFlags);
  const chrome = start("chromium", [...flags, "about:blank"], display);
  const socket = await new Promise((resolve) =>
    chrome.stderr.on("data", (text) => /ws:\/\/\S+/.exec(text)?.forEach(resolve)),
  );
  const tab = await bench.cdp(socket);
  for (let tries = 0; tries < 30; tries++) {
    const phase = await tab.evaluate(`document.getElementById("phase")?.textContent`);
    if (phase === "Connected") return tab.close().then(() => socket); // it would draw each call
    if (phase === undefined) await tab.goto(settingsPage);
    await tab.send("Page.bringToFront");
    await pause(500);
    const expression = `connect.textContent === "Connect" && connect.click()`;
    // Without the focus the dialog is open already. Tab leads from Deny to Allow.
    if (await tab.evaluate("document.hasFocus()"))
      await tab.send("Runtime.evaluate", { expression, userGesture: true });
    execFileSync("xdotool", ["sleep", "1.5", "key", "Tab", "space", "sleep", "1.5"], {
      env: { ...bench.env, ...display },
    });
  }
  throw new Error("the extension did not connect");
}

/** Takes the daemon's place behind the helper, since no tool is just one DevTools call. Gives a way to ask. */
async function standIn(bench) {
  bench.cli("stop");
  const server = new WebSocketServer({ host: "127.0.0.1", port: 0 });
  await once(server, "listening");
  const { port } = server.address();
  const home = (name) => path.join(bench.env.PAGE_SCANNER_HOME, name);
  fs.writeFileSync(home("daemon.json"), JSON.stringify({ port }));
  const [socket] = await once(server, "connection");
  bench.onClose(() => server.close());
  const lines = readline.createInterface(createWebSocketStream(socket))[Symbol.asyncIterator]();
  const read = async () => JSON.parse((await lines.next()).value);
  const send = (message) => socket.send(`${JSON.stringify(message)}\n`);
  const { clientSecret } = JSON.parse(fs.readFileSync(home("config.json")));
  const signed = ["daemon", "helper", (await read()).nonce, "bench", port].join("\n");
  send({ version: "0", nonce: "bench", proof: createHmac("sha256", clientSecret).update(signed).digest("hex") });
  await read();
  send({ ok: true });
  for (const _ of ["hello", "lend"]) send({ id: (await read()).id, result: {} });
  return async (method, params, sessionId) => {
    send({ id: 1, method, params, sessionId });
    let reply;
    do reply = await read();
    while (reply.method);
    assert(reply.result, JSON.stringify(reply));
    return reply.result;
  };
}

export default async function (bench) {
  const socket = await personsBrowser(bench);
  const server = await bench.mcp(us, ["--cdp", socket]);
  const { browsers } = await server.json("list_browsers");
  for (const [name, url, format] of [
    ["the docs page", bench.docs, "pdf"],
    ["the dashboard", bench.dashboard, "pdf"],
    ["the dashboard", bench.dashboard, "png"],
  ]) {
    const scan = (route) => ({
      run: () => {
        const { browserId } = browsers.find((browser) => browser.route === route);
        return server.json("scan_page", { url, format, browserId, outputPath: `scan.${format}` });
      },
      check: (result) => assert(result.height > 900 && !result.truncated, JSON.stringify(result)),
    });
    const title = `A ${format.toUpperCase()} of ${name} through the extension`;
    const contenders = { [us]: scan("extension"), [`${us} over cdp`]: scan("cdp") };
    await bench.race(title, contenders, { target: "within 1.1 times cdp" });
  }

  const ask = await standIn(bench);
  const { tabId } = await ask("openTab", {});
  await ask("attach", { tabId });
  const tab = await bench.cdp(socket);
  const trips = {
    [us]: () => ask("Page.getFrameTree", {}, `${tabId}/`),
    [floor]: () => tab.send("Page.getFrameTree"),
  };
  await bench.race("A trivial CDP round trip through the helper", trips, { rounds: 200, target: "under 5" });
}
