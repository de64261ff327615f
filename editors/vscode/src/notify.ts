import * as vscode from "vscode";
import type { Remedy } from "./remedies";

const SHOW = {
  info: vscode.window.showInformationMessage,
  warning: vscode.window.showWarningMessage,
  error: vscode.window.showErrorMessage,
};

/** A notification, which takes no focus. VS Code would make `[text](command:...)` in it a link that runs a command. */
export function notify(level: keyof typeof SHOW, text: string, ...buttons: string[]): Thenable<string | undefined> {
  return SHOW[level](`lsp-agent: ${text.replaceAll("](", "]\u200b(")}`, ...buttons);
}

/** A notification whose buttons run our commands. */
export function offer(level: keyof typeof SHOW, text: string, ...remedies: Remedy[]): void {
  void notify(level, text, ...remedies.map(({ title }) => title)).then((chosen) => {
    const remedy = remedies.find(({ title }) => title === chosen);
    if (remedy) vscode.commands.executeCommand(`lsp-agent.${remedy.command}`);
  });
}

export function reasonOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
