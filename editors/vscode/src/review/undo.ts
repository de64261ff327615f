/**
 * Lets one Undo reverse one accept, from any of its files. The server takes care of those that it wrote to disk.
 *
 * VS Code can undo a change on disk only in a file that it had loaded, so such files are loaded first. The server hears
 * nothing of them until the user opens one, or it would leave its next change to them unsaved.
 */

import * as vscode from "vscode";
import type { Middleware } from "vscode-languageclient/node";
import type { Server } from "../server";

export class EditorUndo {
  /** By URI, each with the way to tell the server of it. */
  private readonly unseen = new Map<string, (() => Promise<void>) | undefined>();
  private readonly stepped = new vscode.EventEmitter<{ uri: string; redo: boolean }>();

  readonly middleware: Middleware = {
    didOpen: async (document, next) => {
      const uri = document.uri.toString();
      if (this.unseen.has(uri)) this.unseen.set(uri, () => next(document));
      else await next(document);
    },
    didChange: async (event, next) => {
      const uri = event.document.uri.toString();
      if (this.unseen.has(uri)) return;
      // Sent in one go, so that no later change comes between the two.
      const sent = next(event);
      this.report(uri, event.reason);
      await sent;
    },
    didClose: async (document, next) => {
      if (!this.unseen.delete(document.uri.toString())) await next(document);
    },
    notebooks: {
      didChange: async (event, next) => {
        const sent = next(event);
        this.report(event.notebook.uri.toString(), event.cells?.textContent?.find(({ reason }) => reason)?.reason);
        await sent;
      },
    },
  };

  serve(server: Server): vscode.Disposable {
    server.onRequest("lspAgent/willWrite", async ({ files }: { files: { uri: string }[] }) => {
      await Promise.all(files.map(({ uri }) => this.load(vscode.Uri.parse(uri))));
    });
    return vscode.Disposable.from(
      this.stepped.event((step) => server.tell("lspAgent/stepped", step)),
      vscode.window.onDidChangeVisibleTextEditors((editors) =>
        editors.forEach(({ document }) => this.reveal(document)),
      ),
      vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
        if (document.isDirty && !contentChanges.length) this.reveal(document);
      }),
    );
  }

  private report(uri: string, reason: vscode.TextDocumentChangeReason | undefined): void {
    if (reason) this.stepped.fire({ uri, redo: reason === vscode.TextDocumentChangeReason.Redo });
  }

  private async load(uri: vscode.Uri): Promise<void> {
    const key = uri.toString();
    if (!vscode.workspace.textDocuments.some((open) => open.uri.toString() === key)) this.unseen.set(key, undefined);
    await vscode.workspace.openTextDocument(uri).then(undefined, () => this.unseen.delete(key));
  }

  private reveal({ uri }: vscode.TextDocument): void {
    const open = this.unseen.get(uri.toString());
    this.unseen.delete(uri.toString());
    open?.().catch(() => undefined); // a server that is restarting will be told of every open file
  }
}
