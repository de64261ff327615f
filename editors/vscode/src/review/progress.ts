/** Shows, at the selection that a task was started on, that the agent is working there. */

import * as vscode from "vscode";
import { sameUri } from "../buffers";

/** The part of `lspAgent.run`'s argument that says where. */
export interface Place {
  uri?: string;
  range?: { start: { line: number }; end: { line: number; character: number } };
}

interface Work {
  uri: string;
  first: number;
  last: number;
}

export class Progress implements vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<void>();
  private readonly tasks = new Map<string, Work>();
  /** Tasks that ended before the reply that names them arrived. */
  private readonly ended = new Set<string>();
  private readonly tint = vscode.window.createTextEditorDecorationType({
    isWholeLine: true,
    backgroundColor: new vscode.ThemeColor("editor.rangeHighlightBackground"),
  });
  private readonly subscriptions = vscode.Disposable.from(
    this.tint,
    vscode.window.onDidChangeVisibleTextEditors(() => this.draw()),
    vscode.workspace.onDidChangeTextDocument((change) => this.follow(change)),
    vscode.languages.registerCodeLensProvider(
      { scheme: "file" },
      { onDidChangeCodeLenses: this.changed.event, provideCodeLenses: ({ uri }) => this.lenses(uri) },
    ),
  );

  begin(task: string, { uri, range }: Place): void {
    if (!uri || !range || this.ended.delete(task)) return;
    const last = range.end.character ? range.end.line : Math.max(range.start.line, range.end.line - 1);
    this.tasks.set(task, { uri, first: range.start.line, last });
    this.draw();
  }

  end(task: string): void {
    if (this.tasks.delete(task)) this.draw();
    else this.ended.add(task);
  }

  /** Forgets every task, since a restarted server uses their ids again. */
  clear(): void {
    this.tasks.clear();
    this.ended.clear();
    this.draw();
  }

  dispose(): void {
    this.subscriptions.dispose();
  }

  private in(uri: vscode.Uri): [string, Work][] {
    return [...this.tasks].filter(([, work]) => sameUri(uri, work.uri));
  }

  private lenses(uri: vscode.Uri): vscode.CodeLens[] {
    return this.in(uri).flatMap(([task, { first }]) => {
      const range = new vscode.Range(first, 0, first, 0);
      return [
        new vscode.CodeLens(range, {
          title: "$(loading~spin)\u00a0lsp-agent is working on this",
          command: "lsp-agent.ask",
        }),
        new vscode.CodeLens(range, { title: "Stop", command: "lspAgent.cancel", arguments: [{ task }] }),
      ];
    });
  }

  private follow({ document, contentChanges }: vscode.TextDocumentChangeEvent): void {
    for (const [, work] of this.in(document.uri)) {
      for (const { range, text } of contentChanges) {
        const growth = text.split("\n").length - 1 - (range.end.line - range.start.line);
        if (range.end.line < work.first) work.first += growth;
        if (range.start.line <= work.last) work.last = Math.max(work.first, work.last + growth);
      }
    }
  }

  private draw(): void {
    for (const editor of vscode.window.visibleTextEditors) {
      const ranges = this.in(editor.document.uri).map(([, { first, last }]) => new vscode.Range(first, 0, last, 0));
      editor.setDecorations(this.tint, ranges);
    }
    this.changed.fire();
  }
}
