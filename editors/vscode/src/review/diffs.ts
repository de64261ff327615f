/** Shows proposals in VS Code's own diff editors. The sides are read-only files, which notebook diffs need too. */

import { posix } from "node:path";
import * as vscode from "vscode";
import type { Proposal } from "../protocol";
import type { Server } from "../server";
import type { PendingFile, Proposals } from "./proposals";
import { parseSide, SCHEME, type Side, sidesIn, sidesInView, sideUri } from "./sides";

const TAB_LABELS = { edit: "proposed", create: "new file", delete: "to be deleted" };

/** Opens one file's diff, at a line of the proposed text if one is given. */
export async function compare(pending: PendingFile, line?: number): Promise<void> {
  const title = `${posix.basename(pending.file.name)} (${TAB_LABELS[pending.file.kind]})`;
  const selection = line === undefined ? undefined : new vscode.Range(line, 0, line, 0);
  const sides = [sideUri(pending, "before"), sideUri(pending, "after")];
  await vscode.commands.executeCommand("vscode.diff", ...sides, title, { selection });
}

/** Opens the multi-file diff of these proposals. */
export async function compareAll(proposals: Proposal[]): Promise<void> {
  const rows = proposals.flatMap((proposal) =>
    proposal.files.map((file) => [
      vscode.Uri.parse(file.uri),
      sideUri({ proposal, file }, "before"),
      sideUri({ proposal, file }, "after"),
    ]),
  );
  const title = proposals.length === 1 ? proposals[0]?.title : `${proposals.length} proposals`;
  await vscode.commands.executeCommand("vscode.changes", title, rows);
}

export function serveSides(server: Server, proposals: Proposals): vscode.Disposable {
  const changed = new vscode.EventEmitter<vscode.FileChangeEvent[]>();
  const read = new Map<string, vscode.Uri>();
  let mtime = Date.now();
  const readOnly = () => {
    throw vscode.FileSystemError.NoPermissions();
  };
  const isPending = (uri: vscode.Uri) => proposals.in(uri).length > 0;
  const provider: vscode.FileSystemProvider = {
    onDidChangeFile: changed.event,
    watch: () => new vscode.Disposable(() => undefined),
    stat: () => ({ type: vscode.FileType.File, ctime: 0, mtime, size: 0 }),
    async readFile(uri) {
      read.set(uri.toString(), uri);
      const { proposal, file, side } = parseSide(uri);
      if (!isPending(uri)) return new Uint8Array();
      return Buffer.from((await server.request<Record<Side, string>>("lspAgent/sides", { proposal, uri: file }))[side]);
    },
    readDirectory: () => [],
    createDirectory: readOnly,
    writeFile: readOnly,
    delete: readOnly,
    rename: readOnly,
  };
  const isSettled = (tab: vscode.Tab) => sidesIn(tab).length > 0 && !sidesIn(tab).some(isPending);
  const tellMenus = () => vscode.commands.executeCommand("setContext", "lsp-agent.inDiff", sidesInView().length > 0);
  return vscode.Disposable.from(
    vscode.workspace.registerFileSystemProvider(SCHEME, provider, { isReadonly: true, isCaseSensitive: true }),
    vscode.window.tabGroups.onDidChangeTabs(tellMenus),
    vscode.window.tabGroups.onDidChangeTabGroups(tellMenus),
    proposals.changed.event(() => {
      mtime = Math.max(Date.now(), mtime + 1);
      changed.fire([...read.values()].map((uri) => ({ type: vscode.FileChangeType.Changed, uri })));
      const settled = vscode.window.tabGroups.all.flatMap((group) => group.tabs).filter(isSettled);
      if (settled.length) void vscode.window.tabGroups.close(settled, true);
    }),
  );
}
