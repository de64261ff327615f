/** Shows proposals in VS Code's own diff editors. The sides are read-only files, which notebook diffs need too. */

import { posix } from "node:path";
import * as vscode from "vscode";
import type { Target } from "./messages";
import { type PendingFile, type Proposals } from "./proposals";
import type { Proposal } from "./protocol";
import type { Server } from "./server";

export const SCHEME = "lsp-agent-diff";
type Side = "before" | "after";

export function sideUri({ proposal, file }: PendingFile, side: Side): vscode.Uri {
  const query = JSON.stringify({ proposal: proposal.id, file: file.uri, side });
  return vscode.Uri.from({ scheme: SCHEME, path: posix.join("/", file.name), query });
}

export const targetOf = (uri: vscode.Uri) => JSON.parse(uri.query) as Required<Target> & { side: Side };

/** The proposed sides in a tab. A multi-file diff's input has `textDiffs`, which the typings do not name yet. */
function sidesIn(tab: vscode.Tab | undefined): vscode.Uri[] {
  const input = tab?.input as { modified?: vscode.Uri; textDiffs?: { modified?: vscode.Uri }[] } | undefined;
  return (input?.textDiffs ?? [input]).flatMap((diff) => (diff?.modified?.scheme === SCHEME ? [diff.modified] : []));
}

export const sideInView = () => sidesIn(vscode.window.tabGroups.activeTabGroup.activeTab)[0];

export async function compare(pending: PendingFile): Promise<void> {
  const title = `${posix.basename(pending.file.name)} (proposed)`;
  await vscode.commands.executeCommand("vscode.diff", sideUri(pending, "before"), sideUri(pending, "after"), title);
}

export async function compareAll(proposal: Proposal): Promise<void> {
  const rows = proposal.files.map((file) => [
    vscode.Uri.parse(file.uri),
    sideUri({ proposal, file }, "before"),
    sideUri({ proposal, file }, "after"),
  ]);
  await vscode.commands.executeCommand("vscode.changes", proposal.title, rows);
}

export function serveSides(server: Server, proposals: Proposals): vscode.Disposable {
  const changed = new vscode.EventEmitter<vscode.FileChangeEvent[]>();
  const read = new Map<string, vscode.Uri>();
  let mtime = Date.now();
  const readOnly = () => {
    throw vscode.FileSystemError.NoPermissions();
  };
  const isPending = (uri: vscode.Uri) => {
    const target = targetOf(uri);
    return proposals.files.some(({ proposal, file }) => proposal.id === target.proposal && file.uri === target.file);
  };
  const provider: vscode.FileSystemProvider = {
    onDidChangeFile: changed.event,
    watch: () => new vscode.Disposable(() => undefined),
    stat: () => ({ type: vscode.FileType.File, ctime: 0, mtime, size: 0 }),
    async readFile(uri) {
      read.set(uri.toString(), uri);
      const { proposal, file, side } = targetOf(uri);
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
  const tellMenus = () => vscode.commands.executeCommand("setContext", "lsp-agent.inDiff", Boolean(sideInView()));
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
