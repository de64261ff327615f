/** Finds the hunk that the user means, and goes from hunk to hunk in files and in diffs. */

import * as vscode from "vscode";
import { compare } from "./diffs";
import { growthInDiff, isNotebook, type PendingHunk, type PlacedHunk, type Proposals } from "./proposals";
import { sidesInView, sideUri } from "./sides";

const BOXES_MADE_MS = 600;

/** The hunk at the cursor, or else the nearest one in view. */
export function nearestHunk(proposals: Proposals, editor: vscode.TextEditor): PlacedHunk | undefined {
  const cursor = editor.selection.active.line;
  const distance = ({ first, last }: PlacedHunk) => Math.max(first - cursor, cursor - last, 0);
  const isInView = ({ first, last }: PlacedHunk) =>
    editor.visibleRanges.some(({ start, end }) => first <= end.line && start.line <= last);
  const candidates = proposals.hunksIn(editor.document).filter((hunk) => isInView(hunk) || !distance(hunk));
  return candidates.sort((a, b) => distance(a) - distance(b))[0];
}

/** The hunk after or before this one. The last is followed by the first. */
export function neighbour(proposals: Proposals, { hunk }: PendingHunk, direction: 1 | -1): PendingHunk | undefined {
  const { hunks } = proposals;
  return hunks.at((hunks.findIndex((each) => each.hunk === hunk) + direction) % hunks.length);
}

/** The first hunk after the cursor, or the last before it. */
export function beyondCursor(proposals: Proposals, direction: 1 | -1): PendingHunk | undefined {
  const editor = vscode.window.activeTextEditor;
  const here = editor ? proposals.hunksIn(editor.document) : [];
  if (direction < 0) here.reverse();
  const ahead = here.find(({ first }) => direction * (first - (editor?.selection.active.line ?? 0)) > 0);
  const last = here.at(-1);
  return ahead ?? (last ? neighbour(proposals, last, direction) : proposals.hunks.at(direction > 0 ? 0 : -1));
}

/** Puts the cursor on a hunk: in a diff if one is in view or the file needs one, and otherwise in the file. */
export async function goTo(
  proposals: Proposals,
  pending: PendingHunk,
  inDiff = sidesInView().length > 0,
): Promise<void> {
  const { file, hunk } = pending;
  if (inDiff || file.kind !== "edit" || hunk.note || isNotebook(file)) {
    const earlier = file.hunks.slice(0, file.hunks.indexOf(hunk));
    const line = earlier.reduce((sum, each) => sum + growthInDiff(each), hunk.line);
    const editor = vscode.window.activeTextEditor;
    if (editor?.document.uri.toString() === sideUri(pending, "after").toString()) reveal(editor, line);
    else await compare(pending, isNotebook(file) ? undefined : line);
    return;
  }
  const editor = await vscode.window.showTextDocument(vscode.Uri.parse(file.uri));
  const placed = proposals.hunksIn(editor.document).find((each) => each.hunk.id === hunk.id);
  reveal(editor, placed?.first ?? hunk.line);
}

function reveal(editor: vscode.TextEditor, line: number): void {
  editor.selection = new vscode.Selection(line, 0, line, 0);
  editor.revealRange(editor.selection, vscode.TextEditorRevealType.InCenter);
  // In a file of many hunks, the boxes around this one are made only now, and can push it out of view.
  setTimeout(() => {
    if (editor.selection.active.line !== line) return;
    editor.revealRange(editor.selection, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
  }, BOXES_MADE_MS);
}
