/** Hosts the chat's web view, and passes messages between it and the rest. */

import { posix } from "node:path";
import * as vscode from "vscode";
import { spanOf } from "../buffers";
import { Chat, type View } from "./chat";
import { Links } from "./links";
import type { FromPanel, ToPanel, Unsent } from "../messages";
import { notify, reasonOf } from "../notify";
import type { Proposals } from "../review/proposals";
import type { Completion } from "../protocol";
import type { Server } from "../server";

const ID = "lsp-agent.chat";
const UNSENT = "unsent.v1";

export class Panel implements View {
  readonly chat: Chat;
  private readonly links: Links;
  private readonly memory: vscode.Memento;
  private view?: vscode.WebviewView;
  private wantsFocus = false;
  /** What the panel was last told of the running tasks. */
  private told = "";

  constructor(
    context: vscode.ExtensionContext,
    private readonly server: Server,
    private readonly proposals: Proposals,
  ) {
    this.memory = context.workspaceState;
    this.chat = new Chat(server, this, this.memory);
    this.links = new Links(server, proposals);
    server.place = () => ({ uri: editorContext().params.uri, conversation: this.chat.conversation });
    const resolveWebviewView = (view: vscode.WebviewView) => this.resolve(view, context.extensionUri);
    const options = { webviewOptions: { retainContextWhenHidden: true } };
    context.subscriptions.push(
      vscode.window.registerWebviewViewProvider(ID, { resolveWebviewView }, options),
      vscode.window.onDidChangeActiveTextEditor(() => {
        this.postContext();
        if (vscode.workspace.workspaceFolders?.length !== 1) void server.refreshStatus();
      }),
      vscode.window.onDidChangeTextEditorSelection(() => this.postContext()),
      server.statusChanged.event(() => this.postStatus()),
      proposals.changed.event(() => this.postProposals()),
      this.chat.changed.event(() => {
        proposals.setWorking(this.chat.working);
        const state = JSON.stringify([this.chat.activity, this.chat.questions.count]);
        if (state !== this.told) this.postActivity(); // this runs for every streamed word
        this.told = state;
      }),
    );
  }

  get visible(): boolean {
    return this.view?.visible ?? false;
  }

  post(message: ToPanel): void {
    void this.view?.webview.postMessage(message);
  }

  reveal(): void {
    void vscode.commands.executeCommand(`${ID}.focus`, { preserveFocus: true });
  }

  async focus(): Promise<void> {
    this.wantsFocus = !this.view;
    await vscode.commands.executeCommand(`${ID}.focus`);
    this.post({ kind: "focus" });
  }

  private resolve(view: vscode.WebviewView, root: vscode.Uri): void {
    const { webview } = (this.view = view);
    const dist = vscode.Uri.joinPath(root, "dist");
    const asset = (name: string) => webview.asWebviewUri(vscode.Uri.joinPath(dist, name)).toString();
    const nonce = crypto.randomUUID();
    const policy = `default-src 'none'; script-src 'nonce-${nonce}'; style-src ${webview.cspSource}; font-src ${webview.cspSource}`;
    webview.options = { enableScripts: true, localResourceRoots: [dist] };
    webview.html = `<!doctype html><html lang="en"><head><meta charset="utf-8">
      <meta http-equiv="Content-Security-Policy" content="${policy}">
      <link rel="stylesheet" href="${asset("panel.css")}"></head>
      <body><script nonce="${nonce}" src="${asset("panel.js")}"></script></body></html>`;
    webview.onDidReceiveMessage((message: FromPanel) => {
      this.receive(message).catch((error: unknown) => notify("error", reasonOf(error)));
    });
    view.onDidChangeVisibility(() => {
      if (!view.visible) this.chat.questions.announceWaiting();
    });
    view.onDidDispose(() => (this.view = undefined));
  }

  private async receive(message: FromPanel): Promise<void> {
    const { chat, server } = this;
    switch (message.kind) {
      case "ready":
        this.post({ kind: "unsent", unsent: this.memory.get<Unsent>(UNSENT, { text: "", attachments: [] }) });
        this.post({ kind: "reset", entries: chat.entries });
        this.postActivity();
        this.postStatus();
        this.postContext();
        if (this.wantsFocus) this.post({ kind: "focus" });
        this.wantsFocus = false;
        break;
      case "send":
        chat.send(message.draft, message.draft.withContext ? editorContext().params : {});
        break;
      case "keep":
        await this.memory.update(UNSENT, message.unsent);
        break;
      case "stop": {
        const task = message.task ?? chat.own?.task;
        if (task) await server.command("cancel", { task });
        break;
      }
      case "complete": {
        const params = { text: message.text, ...server.place() };
        const items = await server.request<Completion[]>("lspAgent/complete", params).catch(() => []);
        this.post({ kind: "completions", text: message.text, items });
        break;
      }
      case "answer":
        chat.questions.answer(message.id, message.answer);
        break;
      case "continue":
        await chat.switchTo(message.conversation);
        this.post({ kind: "focus" });
        break;
      case "findFiles":
        this.post({ kind: "files", paths: await this.links.existing(message.paths) });
        break;
      case "openFile":
        await this.links.openFile(message.path, message.line);
        break;
      case "openAddress":
        await this.links.openAddress(message.address);
        break;
      case "pickFiles": {
        const defaultUri = server.status && vscode.Uri.file(server.status.root);
        const uris =
          (await vscode.window.showOpenDialog({ canSelectMany: true, openLabel: "Attach", defaultUri })) ?? [];
        const attachments = uris.map((uri) => ({ name: posix.basename(uri.path), uri: uri.toString() }));
        this.post({ kind: "attach", attachments });
        break;
      }
      case "insert":
        await insertAtCursor(message.text);
        break;
      case "command":
        await vscode.commands.executeCommand(`lsp-agent.${message.name}`, message.target);
    }
  }

  private postActivity(): void {
    const { activity, questions } = this.chat;
    this.post({ kind: "activity", activity });
    this.postProposals();
    if (this.view) this.view.badge = { value: questions.count, tooltip: questions.count ? "Needs an answer" : "" };
  }

  private postProposals(): void {
    this.post({ kind: "proposals", proposals: this.proposals.all, working: this.proposals.working });
  }

  private postStatus(): void {
    this.post({ kind: "status", status: this.server.status, problem: this.server.problem });
  }

  private postContext(): void {
    this.post({ kind: "context", label: editorContext().label });
  }
}

async function insertAtCursor(text: string): Promise<void> {
  const editor = vscode.window.activeTextEditor;
  if (!editor) throw new Error("Open a file to insert this in.");
  await editor.edit((edit) => edit.replace(editor.selection, text));
}

/** The file in view, and its selection if there is one. */
function editorContext(): { label: string; params: { uri?: string; range?: object } } {
  const editor = vscode.window.activeTextEditor;
  if (!editor || !["file", "vscode-notebook-cell"].includes(editor.document.uri.scheme))
    return { label: "", params: {} };
  const { document, selection } = editor;
  const [name, uri] = [posix.basename(document.uri.path), document.uri.toString()];
  if (selection.isEmpty) return { label: name, params: { uri } };
  const lines = new Set([selection.start.line + 1, selection.end.line + Math.min(selection.end.character, 1)]);
  return { label: `${name}:${[...lines].join("-")}`, params: { uri, range: spanOf(selection) } };
}
