/** Wires the parts together. They render, take input and save; the server decides everything else. */

import * as vscode from "vscode";
import type { Middleware } from "vscode-languageclient/node";
import { actionCommands } from "./actions";
import { serveBuffers } from "./buffers";
import { removeKey } from "./keys";
import { notify, reasonOf } from "./notify";
import { Panel } from "./chat/panel";
import { showPythonErrors } from "./pythonErrors";
import { reviewCommands } from "./review/commands";
import { serveSides } from "./review/diffs";
import { markFiles } from "./review/explorer";
import { serveOutputs } from "./review/findings";
import { showHunks } from "./review/hunks";
import { type Place, Progress } from "./review/progress";
import { Proposals } from "./review/proposals";
import { Threads } from "./review/threads";
import { EditorUndo } from "./review/undo";
import { Server } from "./server";
import { openSettings } from "./settings";
import { followSetup, setupCommands } from "./setup/walkthrough";
import { showStatus } from "./statusBar";

/** The server's forms of a hunk for plain editors give way to ours. */
const middleware = (progress: Progress): Middleware => ({
  provideCodeLenses: () => [],
  handleDiagnostics(uri, diagnostics, next) {
    next(
      uri,
      diagnostics.filter(({ severity }) => severity !== vscode.DiagnosticSeverity.Hint),
    );
  },
  async executeCommand(command, args: unknown[], next): Promise<unknown> {
    if (command === "lspAgent.preview") return vscode.commands.executeCommand("lsp-agent.review", ...args);
    const reply = (await next(command, args)) as { task?: string } | undefined;
    if (command === "lspAgent.run" && reply?.task) progress.begin(reply.task, args[0] as Place);
    return reply;
  },
});

let running: Server | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const undo = new EditorUndo();
  const progress = new Progress();
  const server = (running = new Server(context, { ...middleware(progress), ...undo.middleware }));
  const proposals = new Proposals(server);
  const threads = new Threads(proposals);
  const panel = new Panel(context, server, proposals);
  const choose = (text: string) => () =>
    panel.chat.send({ text, attachments: [], withContext: false }, server.place(), true);

  const commands: Record<string, (argument: never) => unknown> = {
    ...actionCommands(server, progress),
    ...reviewCommands(server, proposals, threads),
    ...setupCommands(context, server),
    ask: () => panel.focus(),
    newChat: () => panel.chat.switchTo(undefined).then(() => panel.focus()),
    retry: () => panel.chat.retry(),
    resume: choose("/resume"),
    chooseModel: choose("/model"),
    chooseMode: choose("/mode"),
    showContext: choose("/context"),
    removeKey: () => removeKey(context.secrets),
    restart: () => server.restart(),
    showLog: () => server.log.show(),
    openSettings: () => openSettings(context.extension.id),
  };

  context.subscriptions.push(
    ...Object.entries(commands).map(([name, run]) => register(name, run)),
    server.log,
    serveBuffers(server),
    serveSides(server, proposals),
    undo.serve(server),
    serveOutputs(),
    threads,
    progress,
    panel.chat.ended.event((task) => progress.end(task)),
    server.stopped.event(() => progress.clear()),
    markFiles(proposals),
    showPythonErrors(server),
    followSetup(context, server),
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
