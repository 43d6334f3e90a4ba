// The bundle is committed, so that building Trommel needs no Node. It starts with the licences of what it holds.

import { buildSync } from "esbuild";
import { readFileSync, readdirSync } from "node:fs";

const options = {
  entryPoints: ["parts.js"],
  outfile: "../page/codemirror.js",
  bundle: true,
  minify: true,
  format: "esm",
};
const { inputs } = buildSync({ ...options, write: false, metafile: true }).metafile;
const folders = new Set(
  Object.keys(inputs).flatMap((path) => path.match(/^node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []),
);
const holders = new Map();
for (const folder of [...folders].sort()) {
  const { name, version } = JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));
  const licence = readFileSync(`${folder}/${readdirSync(folder).find((file) => /^licen[cs]e/i.test(file))}`, "utf8");
  holders.set(licence, [...(holders.get(licence) ?? []), `${name} ${version}`]);
}
const notices = [...holders].map(([licence, names]) => `${names.join(", ")}\n\n${licence}`);
buildSync({ ...options, banner: { js: `/*! Made by ../codemirror/build.js.\n\n${notices.join("\n")}*/` } });
