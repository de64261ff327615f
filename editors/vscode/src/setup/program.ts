/** The commands that say which program is the server. */

import { statSync } from "node:fs";
import { homedir } from "node:os";
import { resolve } from "node:path";
import * as vscode from "vscode";
import { offer, reasonOf } from "../notify";
import { SHOW_LOG } from "../remedies";
import type { Server } from "../server";
import { changeSetting, serverPath, withHome } from "../settings";

export async function installServer(server: Server): Promise<void> {
  try {
    await server.own.install();
  } catch (error) {
    if (error instanceof vscode.CancellationError) return;
    offer("error", reasonOf(error), { title: "Try Again", command: "install" }, SHOW_LOG);
    return;
  }
  await usePath(server, "");
}

/** Asks in a box of its own, since the settings editor hides a machine's settings in a remote window. */
export async function setPath(server: Server): Promise<void> {
  const typed = await vscode.window.showInputBox({
    title: "The path of the lsp-agent program",
    prompt: "Leave it empty to use the extension's own, or else the one on PATH.",
    value: serverPath(),
    ignoreFocusOut: true,
    validateInput: (text) => (isPlausible(unquoted(text)) ? undefined : "There is no such file."),
  });
  if (typed !== undefined) await usePath(server, unquoted(typed));
}

async function usePath(server: Server, path: string): Promise<void> {
  if (path === serverPath()) await server.restart();
  else await changeSetting("serverPath", path); // which restarts it
}

/** Windows copies a path with quotes around it. */
const unquoted = (text: string) => text.trim().replace(/^"(.*)"$/, "$1");

function isPlausible(path: string): boolean {
  if (!/[/\\]/.test(path)) return true; // it is looked for on PATH
  try {
    return statSync(resolve(homedir(), withHome(path))).isFile();
  } catch {
    return false;
  }
}
