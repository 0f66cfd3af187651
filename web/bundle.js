// node bundle.js OUT.c
// Writes the page, with its script and styles inlined, as two C arrays: before and after @DATA@.
import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

const output = resolve(process.argv[2]);
const web = dirname(fileURLToPath(import.meta.url));

// The packages are in the working directory, so that a build leaves the source tree alone.
const modules = resolve("node_modules");
const esbuild = createRequire(resolve("package.json"))("esbuild");
const libraries = ["preact", "uplot"];

const { outputFiles } = await esbuild.build({
  entryPoints: [join(web, "src/main.tsx"), join(web, "src/styles/all.css")],
  nodePaths: [modules],
  bundle: true,
  minify: true,
  target: "es2022",
  outdir: "page",
  write: false,
});
const bundled = (extension) => outputFiles.find((file) => file.path.endsWith(extension)).text;
const licence = (name, folder) => `${name}\n\n${readFileSync(join(folder, "LICENSE"), "utf8")}`;

const parts = {
  SCRIPT: bundled(".js"),
  SCRIPT_HASH: createHash("sha256").update(bundled(".js")).digest("base64"),
  STYLE: bundled(".css"),
  LICENCES: [
    licence("vmscope", join(web, "..")),
    ...libraries.map((name) => licence(name, join(modules, name))),
  ].join("\n"),
};
const template = readFileSync(join(web, "src/page.html"), "utf8");
const halves = template
  .split("@DATA@")
  .map((half) => half.replace(/@([A-Z_]+)@/g, (_, name) => parts[name]));
const array = (name, text) =>
  `const char html_template_${name}[] = {${new Int8Array(Buffer.from(text)).join(",")},0};\n`;
writeFileSync(output, array("head", halves[0]) + array("tail", halves[1]));
