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
const [MOST_TRIES, PAUSE_MS] = [60, 100];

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
    tick("trusted", status?.trusted);
    if (!isFirst) return;
    isFirst = false;
    void context.globalState.update(HAS_STARTED, true);
    if (problem) void openWalkthrough(context);
  });
  return vscode.Disposable.from(accepts, statuses);
}

/**
 * VS Code starts to read walkthroughs when one is first used, and would meanwhile show its own in place of ours. It
 * refuses to untick a step that it has not read, so a hidden step tells when it is ready.
 */
async function openWalkthrough(context: vscode.ExtensionContext): Promise<void> {
  const id = `${context.extension.id}#start`;
  for (let tries = 0; tries < MOST_TRIES; tries++) {
    try {
      await vscode.commands.executeCommand("welcome.markStepIncomplete", `${id}#hidden`);
      break;
    } catch {
      await setTimeout(PAUSE_MS);
    }
  }
  await vscode.commands.executeCommand("workbench.action.openWalkthrough", id);
}
