/** Finds uv, or a Python that can make the server's environment. */

import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import * as path from "node:path";
import { promisify } from "node:util";
import installers from "../../../installers.json";

const PROBE_MS = 20_000;

interface Layout {
  /** Where installers put programs that are not always on an editor's PATH. */
  folders: string[];
  /** Programs that must not be tried. Apple's stub of python3 opens a dialog. */
  skipped?: string[];
  advice: string;
}

const layoutOf = (platform: string): Layout =>
  platform === "win32" || platform === "darwin" ? installers[platform] : installers.linux;

/** Lists the paths at which programs of these names may be, in order of preference. */
export function candidates(names: string[], platform: string, env: NodeJS.ProcessEnv): string[] {
  const paths = platform === "win32" ? path.win32 : path.posix;
  const { folders, skipped = [] } = layoutOf(platform);
  const usual = folders.flatMap((folder) => {
    const [, variable, rest = ""] = /^\$(\w+)(.*)/.exec(folder) ?? [];
    if (!variable) return folder;
    return env[variable] ? env[variable] + rest : [];
  });
  const onPath = (env.PATH ?? "").replaceAll('"', "").split(paths.delimiter);
  const searched = [...onPath, ...usual].filter((folder) => paths.isAbsolute(folder));
  const ending = platform === "win32" ? ".exe" : "";
  const all = names.flatMap((name) => searched.map((folder) => paths.join(folder, name + ending)));
  return [...new Set(all)].filter((program) => !skipped.includes(program));
}

/** Returns the command that runs `script`, our installer. If nothing can, the error says what to install. */
export async function installerCommand(script: string): Promise<[string, ...string[]]> {
  const uv = await firstThatRuns(["uv"], ["--version"]);
  if (uv) return [uv, "run", "--no-project", "--python", ">=3.11", "python", "-I", script, "--uv", uv];
  const python = await firstThatRuns(installers.pythons, ["-I", "-c", installers.probe]);
  if (python) return [python, "-I", script];
  throw new Error(`Neither uv nor a suitable Python was found. ${layoutOf(process.platform).advice}`);
}

async function firstThatRuns(names: string[], args: string[]): Promise<string | undefined> {
  for (const program of candidates(names, process.platform, process.env)) {
    // The Microsoft Store's programs are aliases, which Node cannot see but can start.
    if (!existsSync(program) && !program.includes("WindowsApps")) continue;
    try {
      await promisify(execFile)(program, args, { cwd: homedir(), timeout: PROBE_MS, windowsHide: true });
      return program;
    } catch {
      // too old, or a shim with nothing behind it
    }
  }
  return undefined;
}
