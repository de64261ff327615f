/** One item, for whatever most needs the user. */

import * as vscode from "vscode";
import type { Chat } from "./chat/chat";
import type { Proposals } from "./review/proposals";
import type { Server } from "./server";
import { countOf, verdictOf } from "./wording";

export function showStatus(server: Server, proposals: Proposals, chat: Chat): vscode.StatusBarItem {
  const item = vscode.window.createStatusBarItem("status", vscode.StatusBarAlignment.Right, 100);
  item.name = "lsp-agent";

  const describe = (): [text: string, tooltip: string, command: string, level?: "warning" | "error"] => {
    if (chat.questions.count) return ["$(question) lsp-agent needs an answer", "Show the question", "ask", "warning"];
    if (chat.running.size) return ["$(loading~spin) lsp-agent", "Working. Click to watch.", "ask"];
    const failing = proposals.all.find(({ check }) => check.state === "problems");
    const worst = failing ?? proposals.all.find(({ check }) => check.state === "unchecked") ?? proposals.all[0];
    if (worst) {
      const several = proposals.all.length > 1 ? ` in ${proposals.all.length} proposals` : "";
      const text = `${countOf(proposals.hunks.length, "hunk")}${several}: ${verdictOf(worst)}`;
      if (failing) return [`$(error) ${text}`, "List what is wrong", "showVerdict", "error"];
      return [`$(diff-multiple) ${text}`, "Review all changes", "review"];
    }
    if (server.problem) return ["$(warning) lsp-agent", server.problem.text, server.problem.remedy.command];
    const { status } = server;
    return [
      "$(comment-discussion) lsp-agent",
      status ? `${status.model ?? ""}, ${status.mode} mode` : "Starting",
      "ask",
    ];
  };

  let shown = "";
  const update = () => {
    const state = describe();
    if (shown === state.join()) return; // this runs for every streamed word
    shown = state.join();
    const [text, tooltip, command, level] = state;
    const backgroundColor = level && new vscode.ThemeColor(`statusBarItem.${level}Background`);
    Object.assign(item, { text, tooltip, backgroundColor, command: `lsp-agent.${command}` });
  };
  for (const source of [server.statusChanged, proposals.changed, chat.changed]) source.event(update);
  update();
  item.show();
  return item;
}
