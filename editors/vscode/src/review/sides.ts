/** The URIs of a proposed file's two texts, which the diff editors show. */

import { posix } from "node:path";
import * as vscode from "vscode";
import type { Proposal, ProposedFile } from "../protocol";

export const SCHEME = "lsp-agent-diff";
export type Side = "before" | "after";

export function sideUri({ proposal, file }: { proposal: Proposal; file: ProposedFile }, side: Side): vscode.Uri {
  const query = JSON.stringify({ proposal: proposal.id, file: file.uri, side });
  return vscode.Uri.from({ scheme: SCHEME, path: posix.join("/", file.name), query });
}

export const parseSide = (uri: vscode.Uri) => JSON.parse(uri.query) as { proposal: string; file: string; side: Side };

/** The proposed sides in a tab. A multi-file diff's input has `textDiffs`, which the typings do not name yet. */
export function sidesIn(tab: vscode.Tab | undefined): vscode.Uri[] {
  const input = tab?.input as { modified?: vscode.Uri; textDiffs?: { modified?: vscode.Uri }[] } | undefined;
  return (input?.textDiffs ?? [input]).flatMap((diff) => (diff?.modified?.scheme === SCHEME ? [diff.modified] : []));
}

export const isMultiDiff = (tab: vscode.Tab | undefined) => "textDiffs" in Object(tab?.input);

export const sidesInView = () => sidesIn(vscode.window.tabGroups.activeTabGroup.activeTab);
