/** The walkthrough, which package.json describes: its commands, and the context keys that tick its steps. */

import { copyFile, mkdir } from "node:fs/promises";
import { join } from "node:path";
import * as vscode from "vscode";
import { setKey } from "../keys";
import type { Server } from "../server";
import { setUpModel, stepsAfter, trustProject } from "./firstRun";
import { installServer, setPath } from "./program";

const HAS_STARTED = "hasStarted.v1";

export function setupCommands(context: vscode.ExtensionContext, server: Server) {
  return {
    getStarted: () => openWalkthrough(context),
    install: () => installServer(server),
    setPath: () => setPath(server),
    setUp: () => setUpModel(server, context.secrets),
    async setKey() {
      const steps = server.status && (await stepsAfter(server).catch(() => undefined));
      await setKey(context.secrets, steps?.key?.variable);
    },
    trust: () => trustProject(server),
    async tryExample() {
      const folder = join(context.globalStorageUri.fsPath, "example");
      const file = join(folder, "receipt.py");
      await mkdir(folder, { recursive: true });
      await copyFile(context.asAbsolutePath("media/walkthrough/receipt.py"), file);
      await vscode.window.showTextDocument(vscode.Uri.file(file), { preview: false });
      await vscode.commands.executeCommand("lsp-agent.fixAll");
    },
  };
}

/** Ticks the steps that are done, and opens the walkthrough if the very first start cannot work yet. */
export function followSetup(context: vscode.ExtensionContext, server: Server): vscode.Disposable {
  let isFirst = !context.globalState.get(HAS_STARTED);
  return server.statusChanged.event(() => {
    const { status, problem } = server;
    const trusted = status && "trusted" in status && status.trusted;
    const done = { running: status, hasModel: status && !status.problem, trusted };
    for (const [name, value] of Object.entries(done))
      vscode.commands.executeCommand("setContext", `lsp-agent.${name}`, Boolean(value));
    if (!isFirst) return;
    isFirst = false;
    void context.globalState.update(HAS_STARTED, true);
    if (problem) void openWalkthrough(context);
  });
}

function openWalkthrough(context: vscode.ExtensionContext): Thenable<unknown> {
  return vscode.commands.executeCommand("workbench.action.openWalkthrough", `${context.extension.id}#start`);
}
