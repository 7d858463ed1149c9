// Gives each design folder named on the command line to the programs that people feed such files to.
// It throws if one of them objects, or leaves a token out.

import assert from "node:assert/strict";
import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { defineConfig, Logger, parse } from "@terrazzo/parser";
import postcss from "postcss";
import StyleDictionary from "style-dictionary";
import tailwind3 from "tailwindcss";
import { compile as tailwind4 } from "tailwindcss4";

const require = createRequire(import.meta.url);
const utilities = {
  colors: "bg",
  backgroundImage: "bg",
  fontFamily: "font",
  fontWeight: "font",
  lineHeight: "leading",
  letterSpacing: "tracking",
  borderRadius: "rounded",
  borderWidth: "border",
  spacing: "p",
  fontSize: "text",
  boxShadow: "shadow",
  transitionDuration: "duration",
  transitionTimingFunction: "ease",
};

for (const folder of process.argv.slice(2)) {
  const file = path.join(folder, "tokens.json");
  const src = fs.readFileSync(file, "utf8");
  const groups = Object.entries(JSON.parse(src)).filter(([name]) => name[0] !== "$");
  const count = groups.flatMap(([, group]) => Object.keys(group)).length;

  const config = defineConfig({}, { cwd: pathToFileURL(`${folder}/`) });
  const logger = new Logger({ level: "error" });
  const { tokens } = await parse([{ filename: pathToFileURL(file), src }], { config, logger });
  assert.equal(Object.keys(tokens).length, count, `Terrazzo, ${folder}`);

  const platforms = { css: { transformGroup: "css" } };
  const dictionary = new StyleDictionary({ source: [file], platforms, log: { verbosity: "silent" } });
  assert.equal((await dictionary.getPlatformTokens("css")).allTokens.length, count, `Style Dictionary, ${folder}`);

  const preset = require(path.join(folder, "tailwind.preset.js"));
  const classes = Object.entries(utilities).flatMap(([key, prefix]) =>
    Object.keys(preset.theme.extend[key] ?? {}).map((name) => `${prefix}-${name}`),
  );
  const plugin = tailwind3({ presets: [preset], content: [{ raw: classes.join(" ") }] });
  const three = await postcss([plugin]).process("@tailwind utilities;", { from: undefined });
  const loadModule = async () => ({ module: preset, base: folder, path: folder });
  const four = (await tailwind4('@config "preset"; @tailwind utilities;', { loadModule })).build(classes);
  for (const name of classes) {
    assert.ok(three.css.includes(`.${name} `), `Tailwind 3 has no ${name}, ${folder}`);
    assert.ok(four.includes(`.${name} `), `Tailwind 4 has no ${name}, ${folder}`);
  }
}
