/**
 * Comment threads, which are an extension's only way to take room between lines. In a file they hold the added lines.
 * In a diff, where code lenses are off, they are a bar with each hunk's buttons.
 */

import * as vscode from "vscode";
import type { Target } from "../messages";
import { countOf, verdictOf } from "../wording";
import { type Block, blocksOf } from "./blocks";
import type { PlacedHunk, Proposals } from "./proposals";
import { errorHtml, failureHtml, RowWriter, rowsOf } from "./rows";
import { parseSide, SCHEME } from "./sides";

const FILE_LABELS = { edit: "", create: "New file", delete: "Deleted file" };
/** Each thread is a heavy widget, so a file has only those nearest to what is in view. */
const MOST_THREADS = 24;
const SCROLL_PAUSE_MS = 100;

interface Wanted {
  key: string;
  of: PlacedHunk;
  /** The thread stands under this line, which is -1 for the top of the file. */
  line: number;
  label: string;
  /** `html` is slow, and is called only when `content` is not what the thread already shows. */
  body: { heading: string; content: string; html: () => string[] };
}

interface Shown {
  thread: vscode.CommentThread;
  target: Target;
  content?: string;
}

export class Threads implements vscode.Disposable {
  private readonly controller = vscode.comments.createCommentController("lsp-agent", "lsp-agent");
  /** By document, then by key. */
  private readonly shown = new Map<string, Map<string, Shown>>();
  private readonly subscriptions: vscode.Disposable;
  private scrollTimer?: NodeJS.Timeout;

  constructor(private readonly proposals: Proposals) {
    const updateAll = () => vscode.workspace.textDocuments.forEach((document) => this.update(document));
    this.subscriptions = vscode.Disposable.from(
      this.controller,
      proposals.changed.event(updateAll),
      vscode.window.onDidChangeVisibleTextEditors(updateAll),
      vscode.window.onDidChangeTextEditorVisibleRanges(({ textEditor: { document } }) => {
        if (this.shown.get(document.uri.toString())?.size !== MOST_THREADS) return;
        clearTimeout(this.scrollTimer);
        this.scrollTimer = setTimeout(() => this.update(document), SCROLL_PAUSE_MS);
      }),
      vscode.workspace.onDidOpenTextDocument((document) => this.update(document)),
      vscode.workspace.onDidCloseTextDocument((document) => this.show(document.uri, [])),
      vscode.workspace.onDidChangeTextDocument(({ document }) => {
        if (document.uri.scheme === SCHEME) this.update(document);
      }),
    );
  }

  /** The hunk that a thread's buttons act on. */
  targetOf(thread: vscode.CommentThread): Target | undefined {
    return [...(this.shown.get(thread.uri.toString())?.values() ?? [])].find((each) => each.thread === thread)?.target;
  }

  dispose(): void {
    this.subscriptions.dispose();
  }

  private update(document: vscode.TextDocument): void {
    const { uri } = document;
    if (this.proposals.isBehind(document)) return; // the editor moves threads along with the typing
    if (uri.scheme === "file") {
      this.show(uri, nearestToView(document, this.addedLines(document)));
    } else if (uri.scheme === SCHEME && parseSide(uri).side === "after") {
      this.show(uri, nearestToView(document, this.buttonBars(document)));
    }
  }

  private addedLines(document: vscode.TextDocument): Wanted[] {
    const editor = vscode.window.visibleTextEditors.find((each) => each.document === document);
    const writer = new RowWriter(document, Number(editor?.options.tabSize ?? 4));
    const blocks = blocksOf(this.proposals.hunksIn(document));
    return blocks.flatMap((block) => {
      const { proposal, file, hunk } = block.of;
      const rows = rowsOf(block, document);
      const errors = new Map<number, string[]>();
      for (const { path, line, message } of hunk.conflict ? [] : proposal.check.added) {
        if (path !== file.name || !rows.some(({ number }) => number === line - 1)) continue;
        errors.set(line - 1, [...(errors.get(line - 1) ?? []), message]);
      }
      const isFirst = block.changes[0] === hunk.changes[0];
      const failure = isFirst && !hunk.conflict && proposal.check.state === "problems" ? verdictOf(proposal) : "";
      if (!block.hasRows && !errors.size && !failure) return [];
      const messages = [...errors.values()].flat();
      const content = JSON.stringify([block.hasRows, rows.map(({ line }) => line), messages, failure]);
      const html = () => {
        const [top = "", ...rest] = block.hasRows
          ? writer.tables(block, rows, errors)
          : [`<div>${messages.map(errorHtml).join("<br>")}</div>`];
        return [failure ? failureHtml(failure) + top : top, ...rest];
      };
      return {
        key: `${proposal.id} ${hunk.id} ${hunk.changes.findIndex((change) => change === block.changes[0])}`,
        of: block.of,
        line: hunk.conflict ? block.of.last : Math.min(block.end, document.lineCount) - 1,
        label: `${this.proposals.position(hunk)} · ${proposal.title}`,
        body: { heading: headingOf(block), content, html },
      };
    });
  }

  private buttonBars(document: vscode.TextDocument): Wanted[] {
    return this.proposals.hunksIn(document).map((of) => {
      const { proposal, file, hunk, last } = of;
      const state = hunk.conflict ? "You changed these lines too" : verdictOf(proposal);
      const label = [this.proposals.position(hunk), FILE_LABELS[file.kind], hunk.note].filter(Boolean).join(" · ");
      // VS Code gives a thread with no comment a button that deletes it.
      const fails = !hunk.conflict && proposal.check.state === "problems";
      const body = { heading: fails ? "" : state, content: state, html: () => [fails ? failureHtml(state) : ""] };
      return { key: hunk.id, of, line: last, label, body };
    });
  }

  private show(uri: vscode.Uri, wanted: Wanted[]): void {
    const earlier = this.shown.get(uri.toString()) ?? new Map<string, Shown>();
    const now = new Map<string, Shown>();
    for (const { key, of, line, label, body } of wanted) {
      const range = line < 0 ? undefined : new vscode.Range(line, 0, line, 0);
      const shown = earlier.get(key) ?? this.create(uri, range, of);
      const { thread } = shown;
      earlier.delete(key);
      now.set(key, shown);
      if (thread.range?.end.line !== range?.end.line) thread.range = range;
      if (thread.label !== label) thread.label = label;
      const contextValue = of.hunk.conflict ? "conflict" : "hunk";
      if (thread.contextValue !== contextValue) thread.contextValue = contextValue;
      if (shown.content !== body.heading + body.content) {
        shown.content = body.heading + body.content;
        thread.comments = body.html().map((html, at) => ({
          author: { name: "" },
          label: at ? "Continued:" : body.heading,
          body: Object.assign(new vscode.MarkdownString(html), { supportHtml: true }),
          mode: vscode.CommentMode.Preview,
        }));
      }
    }
    for (const { thread } of earlier.values()) thread.dispose();
    if (now.size) this.shown.set(uri.toString(), now);
    else this.shown.delete(uri.toString());
  }

  private create(uri: vscode.Uri, range: vscode.Range | undefined, { proposal, file, hunk }: PlacedHunk): Shown {
    // With no range, a thread stands above the first line. The typings allow that only once it is made.
    const thread = this.controller.createCommentThread(uri, range as vscode.Range, []);
    thread.canReply = false;
    thread.collapsibleState = vscode.CommentThreadCollapsibleState.Expanded;
    return { thread, target: { proposal: proposal.id, file: file.uri, hunk: hunk.id } };
  }
}

function nearestToView(document: vscode.TextDocument, wanted: Wanted[]): Wanted[] {
  if (wanted.length <= MOST_THREADS) return wanted;
  const editors = vscode.window.visibleTextEditors.filter((editor) => editor.document === document);
  const views = editors.flatMap((editor) => editor.visibleRanges);
  const distance = ({ line }: Wanted) =>
    Math.min(document.lineCount, ...views.map(({ start, end }) => Math.max(start.line - line, line - end.line, 0)));
  return wanted.toSorted((a, b) => distance(a) - distance(b)).slice(0, MOST_THREADS);
}

function headingOf({ changes, start, end, hasRows, of }: Block): string {
  if (of.hunk.conflict) return "Proposed before you changed these lines:";
  if (!hasRows) return "With this change:";
  if (start < end) return end - start === 1 ? "Replaces the line above:" : `Replaces the ${end - start} lines above:`;
  return `Adds ${countOf(changes.flatMap((change) => change.new).length, "line")}:`;
}
