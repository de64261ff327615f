/** The commands that start or stop the agent's work. */

import * as vscode from "vscode";
import { forwardDiagnostics, spanOf } from "./buffers";
import type { Progress } from "./review/progress";
import type { Server } from "./server";

function activeEditor(): vscode.TextEditor {
  const editor = vscode.window.activeTextEditor;
  if (!editor) throw new Error("Open a file first.");
  return editor;
}

export function actionCommands(server: Server, progress: Progress) {
  async function run(action: string, { document, selection }: vscode.TextEditor, prompt = ""): Promise<void> {
    const place = { uri: document.uri.toString(), range: spanOf(selection) };
    const { task } = await server.command("run", { action, prompt, ...place });
    if (task) progress.begin(task, place);
  }
  const onCode = (action: string) => () => run(action, activeEditor());

  return {
    explain: onCode("explain"),
    refactor: onCode("refactor"),
    document: onCode("document"),
    tests: onCode("tests"),
    finish: onCode("finish"),
    async fixAll() {
      const editor = activeEditor();
      await forwardDiagnostics(server, editor.document.uri);
      await run("fixAll", editor);
    },
    async fix() {
      const editor = activeEditor();
      await forwardDiagnostics(server, editor.document.uri);
      await run("fix", editor);
    },
    async edit() {
      const editor = activeEditor();
      const subject = editor.selection.isEmpty ? "the definition at the cursor" : "the selection";
      const prompt = await vscode.window.showInputBox({ placeHolder: `How should ${subject} change?` });
      if (prompt?.trim()) await run("edit", editor, prompt);
    },
    async loadPatch(given?: vscode.Uri) {
      const options = {
        title: "Load a patch as a proposal",
        filters: { Patches: ["patch", "diff"], All: ["*"] },
        defaultUri: server.status && vscode.Uri.file(server.status.root),
      };
      const uri = given ?? (await vscode.window.showOpenDialog(options))?.[0];
      if (uri) await server.command("loadPatch", { uri: uri.toString() });
    },
    check: () => server.command("check", { uri: server.place().uri }),
    cancel: () => server.command("cancel"),
    background: () => server.command("background"),
    undo: () => server.command("undo"),
  };
}
