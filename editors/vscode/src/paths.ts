/** Opens the files that the server and the model name. */

import { isAbsolute, resolve } from "node:path";
import * as vscode from "vscode";

/** Finds the file that a path names: from the conversation's folder, or else from any folder of the workspace. */
export async function findFile(path: string, root: string | undefined): Promise<vscode.Uri | undefined> {
  if (/^[/\\]{2}/.test(path)) return undefined; // on Windows, looking for it would contact the host that it names
  const folders = (vscode.workspace.workspaceFolders ?? []).map(({ uri }) => uri.fsPath);
  const candidates = isAbsolute(path) ? [path] : [...(root ? [root] : []), ...folders].map((top) => resolve(top, path));
  for (const uri of candidates.map((candidate) => vscode.Uri.file(candidate))) {
    const stat = await vscode.workspace.fs.stat(uri).then(undefined, () => undefined);
    if (stat && stat.type & vscode.FileType.File) return uri;
  }
  return undefined;
}

/** The line counts from 1. */
export async function openPath(path: string, line: number | undefined, root: string | undefined): Promise<void> {
  const uri = await findFile(path, root);
  if (!uri) throw new Error(`There is no file ${path}.`);
  const selection = line ? new vscode.Range(line - 1, 0, line - 1, 0) : undefined;
  await vscode.commands.executeCommand("vscode.open", uri, { selection });
}
