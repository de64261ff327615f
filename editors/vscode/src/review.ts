/** The commands that walk through hunks, and accept or reject them. */

import * as vscode from "vscode";
import { sameUri } from "./buffers";
import { compare, compareAll, SCHEME, sideInView, targetOf } from "./diffs";
import type { Target } from "./messages";
import { isNotebook, type PendingFile, type Proposals, rowOf } from "./proposals";
import type { Proposal } from "./protocol";
import type { Server } from "./server";

/** Menus pass a URI or a comment thread, our own buttons a target, and keys nothing. */
type Given = vscode.Uri | vscode.CommentThread | Target | undefined;

export function reviewCommands(server: Server, proposals: Proposals) {
  function fileFor(given: Given): PendingFile | undefined {
    const { activeNotebookEditor, activeTextEditor } = vscode.window;
    const named = given && "uri" in given ? given.uri : given;
    const where = named ?? activeNotebookEditor?.notebook.uri ?? activeTextEditor?.document.uri;
    if (where instanceof vscode.Uri && where.scheme !== SCHEME) return proposals.in(where)[0];
    const target = where instanceof vscode.Uri ? targetOf(where) : where;
    return proposals.files.find(({ proposal, file }) => proposal.id === target?.proposal && file.uri === target.file);
  }

  function proposalFor(given: Given): Proposal | undefined {
    if (given && "proposal" in given) return proposals.all.find(({ id }) => id === given.proposal);
    const side = sideInView();
    if (side) return proposalFor(targetOf(side));
    return fileFor(given)?.proposal ?? proposals.all[0];
  }

  const onFile = (act: (pending: PendingFile) => Promise<void>) => async (given: Given) => {
    await proposals.caughtUp(vscode.window.activeTextEditor?.document); // a hunk just accepted may still be listed
    const pending = fileFor(given);
    if (!pending) throw new Error("No change to this file is pending.");
    await act(pending);
  };

  const onProposal = (act: (proposal: Proposal) => Promise<void>) => async (given: Given) => {
    const proposal = proposalFor(given);
    if (!proposal) throw new Error("There is no pending proposal.");
    await act(proposal);
  };

  const wholeFile = (verb: string) =>
    onFile(({ proposal, file }) =>
      server.command(verb, { proposal: proposal.id, hunks: file.hunks.map(({ id }) => id) }),
    );

  const hunkAtCursor = (verb: string) => async () => {
    const editor = vscode.window.activeTextEditor;
    await proposals.caughtUp(editor?.document);
    for (const { proposal, file } of editor ? proposals.in(editor.document.uri) : []) {
      const hunk = file.hunks.find((each) => {
        if (!editor) return false;
        const [first, row] = [rowOf(each, editor.document), editor.selection.active.line];
        return first <= row && row < Math.max(each.end, first + 1);
      });
      if (hunk) return server.command(verb, { proposal: proposal.id, hunks: [hunk.id] });
    }
    throw new Error("There is no hunk at the cursor. Use Next Hunk to go to one.");
  };

  async function open(pending: PendingFile, line = pending.file.hunks[0]?.line ?? 0): Promise<void> {
    if (pending.file.kind !== "edit" || isNotebook(pending.file)) return compare(pending);
    const selection = new vscode.Range(line, 0, line, 0);
    await vscode.window.showTextDocument(vscode.Uri.parse(pending.file.uri), { selection });
  }

  const step = (direction: 1 | -1) => async () => {
    const editor = vscode.window.activeTextEditor;
    await proposals.caughtUp(editor?.document);
    const stops = proposals.files
      .flatMap((pending) => pending.file.hunks.map((hunk) => ({ pending, hunk, uri: pending.file.uri })))
      .sort((a, b) => direction * (a.uri.localeCompare(b.uri) || a.hunk.line - b.hunk.line));
    const here = fileFor(undefined)?.file.uri;
    const ahead = stops.find(
      ({ uri, hunk }) =>
        editor &&
        sameUri(editor.document.uri, uri) &&
        direction * (rowOf(hunk, editor.document) - editor.selection.active.line) > 0,
    );
    const stop = ahead ?? stops[stops.findLastIndex(({ uri }) => uri === here) + 1] ?? stops[0];
    if (stop) await open(stop.pending, stop.hunk.line);
  };

  return {
    nextHunk: step(1),
    previousHunk: step(-1),
    acceptHunk: hunkAtCursor("accept"),
    rejectHunk: hunkAtCursor("reject"),
    redoHunk: hunkAtCursor("redo"),
    acceptFile: wholeFile("accept"),
    rejectFile: wholeFile("reject"),
    acceptAll: onProposal(({ id }) => server.command("accept", { proposal: id })),
    rejectAll: onProposal(({ id }) => server.command("reject", { proposal: id })),
    openFile: onFile(open),
    compareFile: onFile(compare),
    review: onProposal(compareAll),
  };
}
