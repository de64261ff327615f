/** Builds dist/: the extension, its chat panel, and the server's wheel with what installs it. */

import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { copyFileSync, mkdirSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { build } from "esbuild";

const [TOP, SERVER] = ["../..", "dist/server"];

/** Builds the wheel with the first tool that can, and returns its name. */
function buildWheel() {
  const pip = ["-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", SERVER, TOP];
  const uv = ["build", "--quiet", "--wheel", "--out-dir", SERVER, TOP];
  for (const [program, args] of Object.entries({ uv, python3: pip, python: pip, py: pip })) {
    if (spawnSync(program, args, { stdio: "inherit" }).status === 0)
      return readdirSync(SERVER).find((name) => name.endsWith(".whl"));
  }
  console.error("The wheel was not built. That needs uv, or Python 3.11 or later with pip.");
  process.exit(1);
}

rmSync("dist", { recursive: true, force: true });
mkdirSync(SERVER, { recursive: true });
const wheel = buildWheel();
copyFileSync(`${TOP}/requirements.lock`, `${SERVER}/requirements.lock`);
copyFileSync("../install_server.py", `${SERVER}/install_server.py`);
copyFileSync(`${TOP}/docs/images/vscode.png`, "dist/review.png");

const hash = createHash("sha256");
for (const name of [wheel, "requirements.lock"]) hash.update(readFileSync(`${SERVER}/${name}`));
const define = { SERVER_WHEEL: JSON.stringify(wheel), SERVER_BUILD: JSON.stringify(hash.digest("hex").slice(0, 8)) };

const common = { bundle: true, minify: true, outdir: "dist", logLevel: "warning" };
await Promise.all([
  build({ ...common, entryPoints: ["src/extension.ts"], platform: "node", external: ["vscode"], define }),
  build({ ...common, entryPoints: { panel: "panel/main.ts" }, loader: { ".ttf": "file" } }),
]);
console.log(`The wheel is ${SERVER}/${wheel}`);
