/** Every setting has machine scope, so VS Code never takes one from a workspace, trusted or not. */

import { homedir } from "node:os";
import * as vscode from "vscode";

const configuration = () => vscode.workspace.getConfiguration("lspAgent");

/** As the user wrote it, and empty if it is not set. */
export const serverPath = () => configuration().get("serverPath", "").trim();

export const withHome = (path: string) => path.replace(/^~(?=[/\\])/, homedir);

/** Sets one of our settings, or removes it if `value` is empty. In a remote window, VS Code writes the remote's. */
export async function changeSetting(name: string, value: string): Promise<void> {
  if (configuration().get(name, "") === value) return;
  await configuration().update(name, value || undefined, vscode.ConfigurationTarget.Global);
}

/** A remote window's User tab hides settings of machine scope, which are all of ours. */
export function openSettings(extension: string): Thenable<unknown> {
  const command = vscode.env.remoteName ? "openRemoteSettings" : "openSettings";
  return vscode.commands.executeCommand(`workbench.action.${command}`, { query: `@ext:${extension}` });
}

export function serverSettings(): Record<string, unknown> {
  const settings = { ...configuration().get<Record<string, unknown>>("settings") };
  for (const [ours, theirs] of Object.entries({ model: "model", baseUrl: "base_url", mode: "mode" })) {
    const value = configuration().get<string>(ours);
    if (value) settings[theirs] = value;
  }
  if (!vscode.workspace.isTrusted && settings.mode !== "plan") settings.mode = "default";
  return settings;
}
