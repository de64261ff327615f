/** The commands that walk through hunks, and accept or reject them. */

import * as vscode from "vscode";
import type { Target } from "../messages";
import { notify } from "../notify";
import type { Proposal } from "../protocol";
import type { Server } from "../server";
import { findingsOf } from "../wording";
import { compare, compareAll } from "./diffs";
import { openFinding, pickFinding } from "./findings";
import { beyondCursor, goTo, nearestHunk, neighbour } from "./navigation";
import { eventually, type PendingFile, type PendingHunk, type Proposals } from "./proposals";
import { isMultiDiff, sidesInView, sideUri } from "./sides";
import type { Threads } from "./threads";

/** A second click within this time is half of a double click, even if another button has moved under the pointer. */
const DOUBLE_CLICK_MS = 400;

/** Menus pass a URI or a comment thread, our own buttons a target, and keys nothing. */
type Given = vscode.Uri | vscode.CommentThread | Target | undefined;

export function reviewCommands(server: Server, proposals: Proposals, threads: Threads) {
  /** What is on its way to the server, so that a repeated click or key does not send it again. */
  const sending = new Set<string>();
  /** The hunks that were last accepted or rejected here. Their buttons can outlast them by a moment. */
  let settled: string[] = [];
  let lastClick = { verb: "", at: 0 };

  function targetOf(given: Given): Target | undefined {
    if (!given || given instanceof vscode.Uri) return undefined;
    if ("comments" in given) return threads.targetOf(given);
    return "proposal" in given ? given : undefined;
  }

  function filesFor(given: Given): PendingFile[] {
    const target = targetOf(given);
    if (target) {
      return proposals.files.filter(
        ({ proposal, file }) => proposal.id === target.proposal && file.uri === target.file,
      );
    }
    const { activeNotebookEditor, activeTextEditor } = vscode.window;
    const uri =
      given instanceof vscode.Uri ? given : (activeNotebookEditor?.notebook.uri ?? activeTextEditor?.document.uri);
    return uri ? proposals.in(uri) : [];
  }

  /** The proposal that is named, or those in the diff in view, or else all of them. */
  function proposalsFor(given: Given): Proposal[] {
    const target = targetOf(given);
    if (target) return proposals.all.filter(({ id }) => id === target.proposal);
    const inDiff = new Set(sidesInView().flatMap((side) => proposals.in(side).map(({ proposal }) => proposal)));
    if (!proposals.all.length) throw new Error("There is no pending proposal.");
    return inDiff.size ? [...inDiff] : proposals.all;
  }

  /** Accepts, rejects or redoes, and says whether that worked. With no hunks, it is the whole proposal. */
  async function send(verb: string, proposal: string, hunks?: string[]): Promise<boolean> {
    const key = JSON.stringify([proposal, hunks]);
    if (sending.has(key)) return false;
    if (proposals.working.includes(proposal)) throw new Error("This change is still being worked on. Wait, or stop it.");
    sending.add(key);
    try {
      const isListed = (each: PendingHunk) => each.proposal.id === proposal && (hunks?.includes(each.hunk.id) ?? true);
      settled = proposals.hunks.filter(isListed).map(({ hunk }) => hunk.id);
      const { ok, task } = await server.command(verb, { proposal, hunks });
      if (ok) await eventually(() => !proposals.hunks.some(isListed));
      return Boolean(ok ?? task);
    } finally {
      sending.delete(key);
    }
  }

  async function pendingFiles(given: Given): Promise<PendingFile[]> {
    await proposals.caughtUp(vscode.window.activeTextEditor?.document);
    const files = filesFor(given);
    if (!files.length && !given) throw new Error("No change to this file is pending.");
    return files;
  }

  function offerToRestore({ id }: Proposal, what: string): void {
    void notify("info", `Rejected ${what}.`, "Restore").then((chosen) => {
      if (chosen) vscode.commands.executeCommand("lsp-agent.restore", { proposal: id });
    });
  }

  const onFile = (verb: string) => async (given: Given) => {
    for (const { proposal, file } of await pendingFiles(given)) {
      const hunks = file.hunks.map(({ id }) => id);
      if (!(await send(verb, proposal.id, hunks))) break;
      if (verb === "reject") offerToRestore(proposal, `the changes to ${file.name}`);
    }
  };

  const onProposals = (verb: string) => async (given: Given) => {
    for (const proposal of proposalsFor(given)) {
      if (!(await send(verb, proposal.id))) break;
      if (verb === "reject") offerToRestore(proposal, `“${proposal.title}”`);
    }
  };

  async function hunkFor(given: Given, verb: string): Promise<PendingHunk | undefined> {
    const target = targetOf(given);
    if (target?.hunk) {
      if (verb === lastClick.verb && Date.now() - lastClick.at < DOUBLE_CLICK_MS) return undefined;
      lastClick = { verb, at: Date.now() };
      const pending = proposals.find(target.proposal, target.hunk);
      if (pending || settled.includes(target.hunk)) return pending;
      throw new Error("That hunk has just changed. Look at it again, then choose.");
    }
    const editor = vscode.window.activeTextEditor;
    await proposals.caughtUp(editor?.document);
    const nearest = editor && nearestHunk(proposals, editor);
    if (!nearest) throw new Error("There is no hunk in view. Use Next Hunk to go to one.");
    return nearest;
  }

  /** Goes on to the next hunk afterwards, unless the user has gone elsewhere meanwhile. */
  const onHunk = (verb: string) => async (given: Given) => {
    const pending = await hunkFor(given, verb);
    if (!pending) return;
    const following = neighbour(proposals, pending, 1);
    const inMultiDiff = isMultiDiff(vscode.window.tabGroups.activeTabGroup.activeTab);
    const inDiff = inMultiDiff || (sidesInView().length > 0 && pending.file.kind === "edit");
    const user = { hasMoved: false };
    const watching = vscode.window.onDidChangeTextEditorSelection(({ kind }) => {
      const { Keyboard, Mouse } = vscode.TextEditorSelectionChangeKind;
      user.hasMoved ||= kind === Keyboard || kind === Mouse;
    });
    const done = await send(verb, pending.proposal.id, [pending.hunk.id]).finally(() => void watching.dispose());
    await proposals.caughtUp(vscode.window.activeTextEditor?.document);
    const next = following && proposals.find(following.proposal.id, following.hunk.id);
    if (!done || !next || verb === "redo" || user.hasMoved) return;
    // The multi-file diff cannot be told to scroll to another file.
    const isActive = vscode.window.activeTextEditor?.document.uri.toString() === sideUri(next, "after").toString();
    if (inMultiDiff && !isActive) return;
    await goTo(proposals, next, inDiff);
  };

  const step = (direction: 1 | -1) => async (given: Given) => {
    await proposals.caughtUp(vscode.window.activeTextEditor?.document);
    const target = targetOf(given);
    const from = target?.hunk ? proposals.find(target.proposal, target.hunk) : undefined;
    const next = from ? neighbour(proposals, from, direction) : beyondCursor(proposals, direction);
    if (next) await goTo(proposals, next);
  };

  return {
    nextHunk: step(1),
    previousHunk: step(-1),
    acceptHunk: onHunk("accept"),
    rejectHunk: onHunk("reject"),
    redoHunk: onHunk("redo"),
    acceptFile: onFile("accept"),
    rejectFile: onFile("reject"),
    acceptAll: onProposals("accept"),
    rejectAll: onProposals("reject"),
    restore: (given: Given) => server.command("restore", { proposal: targetOf(given)?.proposal }),
    review: (given: Given) => compareAll(proposalsFor(given)),
    async openFile(given: Given) {
      const [pending] = await pendingFiles(given);
      const hunk = pending?.file.hunks[0];
      if (hunk) await goTo(proposals, { ...pending, hunk }, false);
    },
    async compareFile(given: Given) {
      const [pending] = await pendingFiles(given);
      if (pending) await compare(pending);
    },
    /** Goes to the finding that is named, or lists them. A verdict with none opens the diff. */
    async showVerdict(given: Given) {
      const candidates = proposalsFor(given);
      const proposal = candidates.find(({ check }) => check.state === "problems") ?? candidates[0];
      if (!proposal) return;
      const findings = findingsOf(proposal.check);
      const named = findings[targetOf(given)?.finding ?? -1];
      const [pending] = filesFor(given);
      if (named) await openFinding(proposal, named, server.status?.root);
      else if (findings.length) await pickFinding(proposal, server.status?.root);
      else await (pending ? compare(pending) : compareAll([proposal]));
    },
  };
}
