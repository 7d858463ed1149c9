#!/usr/bin/env node
// Starts the binary for this system, so that `npx page-scanner` is page-scanner.

import { spawn } from "node:child_process";
import { constants } from "node:os";
import { fileURLToPath } from "node:url";

const windows = process.platform === "win32";
const target = `${windows ? "windows" : process.platform}-${process.arch === "x64" ? "amd64" : process.arch}`;
const binary = fileURLToPath(new URL(`bin/page-scanner-${target}${windows ? ".exe" : ""}`, import.meta.url));

const child = spawn(binary, process.argv.slice(2), { stdio: "inherit" });
for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM"])) process.on(signal, () => child.kill(signal));
child.on("exit", (code, signal) => process.exit(signal ? 128 + constants.signals[signal] : code));
child.on("error", (error) => {
  console.error(`page-scanner: Cannot start the binary for ${target}: ${error.message}.`);
  console.error("Build it from the source with `go install`.");
  process.exit(1);
});
