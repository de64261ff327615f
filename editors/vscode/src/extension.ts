/** Wires the parts together. They render, take input and save; the server decides everything else. */

import * as vscode from "vscode";
import type { Middleware } from "vscode-languageclient/node";
import { actionCommands } from "./actions";
import { serveBuffers } from "./buffers";
import { showDiffButtons } from "./diffButtons";
import { serveSides } from "./diffs";
import { showHunks } from "./hunks";
import { removeKey, setKey } from "./keys";
import { notify, reasonOf } from "./notify";
import { Panel } from "./panel";
import { Proposals } from "./proposals";
import { reviewCommands } from "./review";
import { Server } from "./server";
import { showStatus } from "./statusBar";
import { EditorUndo } from "./undo";

/** The server's forms of a hunk for plain editors give way to ours. */
const middleware: Middleware = {
  provideCodeLenses: () => [],
  handleDiagnostics(uri, diagnostics, next) {
    next(
      uri,
      diagnostics.filter(({ severity }) => severity !== vscode.DiagnosticSeverity.Hint),
    );
  },
  executeCommand: (command, args: unknown[], next): unknown =>
    command === "lspAgent.preview" ? vscode.commands.executeCommand("lsp-agent.review", ...args) : next(command, args),
};

let running: Server | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const undo = new EditorUndo();
  const server = (running = new Server(context.secrets, { ...middleware, ...undo.middleware }));
  const proposals = new Proposals(server);
  const panel = new Panel(context, server, proposals);
  const choose = (text: string) => () => panel.chat.send({ text, attachments: [], withContext: false }, server.place(), true);

  const commands: Record<string, (argument: never) => unknown> = {
    ...actionCommands(server),
    ...reviewCommands(server, proposals),
    ask: () => panel.focus(),
    newChat: () => panel.chat.switchTo(undefined).then(() => panel.focus()),
    resume: choose("/resume"),
    chooseModel: choose("/model"),
    chooseMode: choose("/mode"),
    setKey: () => setKey(context.secrets),
    removeKey: () => removeKey(context.secrets),
    restart: () => server.restart(),
    showLog: () => server.log.show(),
    openSettings: () => vscode.commands.executeCommand("workbench.action.openSettings", `@ext:${context.extension.id}`),
  };

  context.subscriptions.push(
    ...Object.entries(commands).map(([name, run]) => register(name, run)),
    server.log,
    serveBuffers(server),
    serveSides(server, proposals),
    undo.serve(server),
    showDiffButtons(proposals),
    showHunks(proposals),
    showStatus(server, proposals, panel.chat),
    context.secrets.onDidChange(() => server.restart()),
    vscode.workspace.onDidGrantWorkspaceTrust(() => server.configure()),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("lspAgent.serverPath")) void server.restart();
      else if (change.affectsConfiguration("lspAgent")) void server.configure();
    }),
  );
  void server.restart();
}

export async function deactivate(): Promise<void> {
  await running?.stop();
}

/** VS Code would show a command's failure in a modal dialog. */
function register(name: string, run: (argument: never) => unknown): vscode.Disposable {
  return vscode.commands.registerCommand(`lsp-agent.${name}`, async (argument: unknown) => {
    try {
      await run(argument as never);
    } catch (error) {
      void notify("warning", reasonOf(error));
    }
  });
}
