/** The walkthrough, which package.json describes: its commands, and the context keys that tick its steps. */

import { copyFile, mkdir } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import * as vscode from "vscode";
import { setKey } from "../keys";
import type { Server } from "../server";
import { setUpModel, stepsAfter, trustProject } from "./firstRun";
import { installServer, setPath } from "./program";

const HAS_STARTED = "hasStarted.v1";
const [MOST_TRIES, PAUSE_MS] = [20, 300];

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
  const tick = (name: string, isDone: unknown) =>
    vscode.commands.executeCommand("setContext", `lsp-agent.${name}`, Boolean(isDone));
  const accepts = server.succeeded.event((command) => command === "accept" && tick("hasAccepted", true));
  const statuses = server.statusChanged.event(() => {
    const { status, problem } = server;
    tick("running", status);
    tick("hasModel", status && !status.problem);
    tick("trusted", status && "trusted" in status && status.trusted);
    if (!isFirst) return;
    isFirst = false;
    void context.globalState.update(HAS_STARTED, true);
    if (problem) void openWalkthrough(context);
  });
  return vscode.Disposable.from(accepts, statuses);
}

/** VS Code reads walkthroughs only once one is first opened, and until it has, it shows a page of its own instead. */
async function openWalkthrough(context: vscode.ExtensionContext): Promise<void> {
  for (let tries = 0; tries < MOST_TRIES; tries++) {
    await vscode.commands.executeCommand("workbench.action.openWalkthrough", `${context.extension.id}#start`);
    await setTimeout(PAUSE_MS);
    const tab = vscode.window.tabGroups.activeTabGroup.activeTab;
    if (!tab || tab.input || tab.label.includes("lsp-agent")) return; // with an input, the user has gone on to a file
    await vscode.window.tabGroups.close(tab);
  }
}
