/** The pending proposals, as the server last sent them. */

import * as vscode from "vscode";
import { sameUri } from "../buffers";
import type { Change, Hunk, Proposal, ProposedFile } from "../protocol";
import type { Server } from "../server";
import { parseSide, SCHEME } from "./sides";

const POLL_MS = 10;
const PATIENCE_MS = 10_000;

export interface PendingFile {
  proposal: Proposal;
  file: ProposedFile;
}

export interface PendingHunk extends PendingFile {
  hunk: Hunk;
}

/** A hunk with its first and last line in one document. */
export interface PlacedHunk extends PendingHunk {
  first: number;
  last: number;
}

export class Proposals {
  readonly changed = new vscode.EventEmitter<void>();
  /** Newest first. */
  all: Proposal[] = [];
  /** In the order of a review: by file, then by line. */
  hunks: PendingHunk[] = [];
  /** The conversations that have a task running. Their proposals can be read but not settled. */
  working: string[] = [];
  private numbers = new Map<Hunk, number>();

  constructor(server: Server) {
    server.onNotification("lspAgent/proposals", ({ proposals }: { proposals: Proposal[] }) => this.set(proposals));
    server.stopped.event(() => this.set([]));
  }

  get files(): PendingFile[] {
    return this.all.flatMap((proposal) => proposal.files.map((file) => ({ proposal, file })));
  }

  /** What is pending in a file, or in one side of a diff. */
  in(uri: vscode.Uri): PendingFile[] {
    if (uri.scheme !== SCHEME) return this.files.filter(({ file }) => sameUri(uri, file.uri));
    const side = parseSide(uri);
    return this.files.filter(({ proposal, file }) => proposal.id === side.proposal && file.uri === side.file);
  }

  /** The hunks of a file or of one side of a diff, from the top. */
  hunksIn({ uri, lineCount }: vscode.TextDocument): PlacedHunk[] {
    const isProposed = uri.scheme === SCHEME && parseSide(uri).side === "after";
    const clamped = (line: number) => Math.max(0, Math.min(line, lineCount - 1));
    const placed: PlacedHunk[] = [];
    for (const pending of this.in(uri)) {
      let shift = 0;
      for (const hunk of pending.file.hunks) {
        // In the file, lines that are only added stand under the line before them.
        const startsEarlier = !isProposed && !hunk.conflict && hunk.changes[0]?.old.length === 0;
        const first = clamped(hunk.line + shift - Number(startsEarlier));
        if (isProposed) shift += growthInDiff(hunk);
        placed.push({ ...pending, hunk, first, last: Math.max(first, clamped(hunk.end + shift - 1)) });
      }
    }
    return placed.sort((a, b) => a.first - b.first);
  }

  find(proposal: string, hunk: string): PendingHunk | undefined {
    return this.hunks.find((each) => each.proposal.id === proposal && each.hunk.id === hunk);
  }

  setWorking(conversations: string[]): void {
    if (conversations.join() === this.working.join()) return;
    this.working = conversations;
    this.changed.fire();
  }

  /** Such as "2 of 4". */
  position(hunk: Hunk): string {
    return `${this.numbers.get(hunk) ?? 0} of ${this.hunks.length}`;
  }

  /** Whether the hunks' lines are from before the latest typing, which the server hears of a moment later. */
  isBehind(document: vscode.TextDocument): boolean {
    if (document.uri.scheme === SCHEME) return false;
    return this.in(document.uri).some(({ file }) => file.version !== null && file.version !== document.version);
  }

  async caughtUp(document: vscode.TextDocument | undefined): Promise<void> {
    const caughtUp = await eventually(() => !document || !this.isBehind(document));
    if (!caughtUp) throw new Error("The hunks have not caught up with your typing. Try again.");
  }

  private set(proposals: Proposal[]): void {
    this.all = proposals;
    this.hunks = this.files
      .flatMap((pending) => pending.file.hunks.map((hunk) => ({ ...pending, hunk })))
      .sort((a, b) => a.file.uri.localeCompare(b.file.uri) || a.hunk.line - b.hunk.line);
    this.numbers = new Map(this.hunks.map(({ hunk }, at) => [hunk, at + 1]));
    const paths = this.files.map(({ file }) => vscode.Uri.parse(file.uri)).flatMap((uri) => [uri.path, uri.fsPath]);
    void vscode.commands.executeCommand("setContext", "lsp-agent.pending", proposals.length > 0);
    void vscode.commands.executeCommand("setContext", "lsp-agent.paths", paths);
    this.changed.fire();
  }
}

/** Waits some seconds at most for a condition, and says whether it came true. */
export async function eventually(condition: () => boolean): Promise<boolean> {
  for (let waited = 0; !condition(); waited += POLL_MS) {
    if (waited >= PATIENCE_MS) return false;
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
  return true;
}

/** How many lines longer these changes make a file. */
export const growthOf = (changes: Change[]) =>
  changes.reduce((sum, change) => sum + change.new.length - change.old.length, 0);

/** The same for a hunk in a diff, where a conflicting one stands in place of the lines that it overlaps. */
export function growthInDiff({ conflict, changes, line, end }: Hunk): number {
  const [first, last] = [changes[0], changes.at(-1)];
  if (!conflict || !first || !last) return growthOf(changes);
  return last.line + last.old.length - first.line + growthOf(changes) - (end - line);
}

export const isNotebook = (file: ProposedFile) => file.name.endsWith(".ipynb");
