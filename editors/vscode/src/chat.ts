/** The conversation in the panel, and the tasks that run beside it. */

import * as vscode from "vscode";
import type { Draft, Entry, ToPanel } from "./messages";
import { notify, reasonOf } from "./notify";
import type { AgentEvent, Question, Result } from "./protocol";
import { Questions } from "./questions";
import type { Server } from "./server";

export interface View {
  readonly visible: boolean;
  post(message: ToPanel): void;
  reveal(): void;
}

const isInView = (name: string) =>
  vscode.window.visibleTextEditors.some(
    ({ document }) => document.uri.scheme === "file" && document.uri.path.endsWith(name.replaceAll("../", "")),
  );

export class Chat {
  readonly changed = new vscode.EventEmitter<void>();
  readonly questions = new Questions((entry) => this.record(entry));
  readonly running = new Set<string>();
  entries: Entry[] = [];
  conversation?: string;
  /** The task that the user's last line started. */
  own?: { task: string; picks: boolean };
  /** Events wait for this, since they may overtake the reply that says whose they are. */
  private sending: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly server: Server,
    private readonly view: View,
    private readonly memory: vscode.Memento,
  ) {
    server.onNotification("lspAgent/event", async ({ task, event }: { task: string; event: AgentEvent }) => {
      await this.sending;
      this.hear(task, event);
    });
    server.onRequest("lspAgent/ask", async (question: Question) => {
      await this.sending;
      const picks = this.own?.task === question.task && this.own.picks;
      return this.questions.ask(question, picks ? "pick" : view.visible ? "chat" : "notification");
    });
    server.started.event(() => {
      const last = memory.get<string>("conversation.v1");
      if (last && !this.entries.length) this.switchTo(last).catch(() => this.remember(undefined));
    });
    server.stopped.event(() => this.abandon());
  }

  /** With `picks`, the user has just run a command, and expects its choices in a quick pick. */
  send(draft: Draft, context: object, picks = false): void {
    this.sending = this.sending.then(async () => {
      const { text, attachments } = draft;
      try {
        if (this.own && !this.conversation)
          throw new Error("This turn has not begun yet. Send that again once it has.");
        const params = { prompt: text, attachments, conversation: this.conversation, ...context };
        const { task, steered } = await this.server.request<{ task: string; steered: boolean }>(
          "lspAgent/chat",
          params,
        );
        if (!steered) this.own = { task, picks };
        this.running.add(task);
        this.record({ kind: "said", task, text, attached: attachments.map(({ name }) => name) });
      } catch (error) {
        if (picks) void notify("error", reasonOf(error));
        else this.view.post({ kind: "refused", reason: reasonOf(error), draft });
      }
    });
  }

  /** A line that is sent meanwhile goes to the new conversation. */
  switchTo(conversation: string | undefined): Promise<void> {
    const shown = this.sending.then(() => this.show(conversation));
    this.sending = shown.catch(() => undefined);
    return shown;
  }

  /** Tasks that are still running stay on show, since they may yet ask something. */
  private async show(conversation: string | undefined): Promise<void> {
    const { events } = conversation
      ? await this.server.request<{ events: AgentEvent[] }>("lspAgent/transcript", { conversation })
      : { events: [] };
    let turn = 0;
    const past = events.map((event): Entry => {
      if (event.type === "started") turn++;
      return { kind: "event", task: `past-${turn}`, event, aside: false };
    });
    const isLive = (entry: Entry) =>
      entry.kind === "answered" || this.running.has(entry.kind === "question" ? entry.question.task : entry.task);
    this.entries = [...past, ...this.entries.filter(isLive)];
    this.own = undefined;
    this.remember(conversation);
    this.view.post({ kind: "reset", entries: this.entries });
    this.changed.fire();
    void this.server.refreshStatus();
  }

  private hear(task: string, event: AgentEvent): void {
    const own = this.own?.task === task ? this.own : undefined;
    if (event.type === "result") {
      this.running.delete(task);
      this.questions.drop(task);
      if (own) this.own = undefined;
    } else {
      this.running.add(task);
    }
    if (own && event.type === "started") this.remember(event.conversation);
    this.record({ kind: "event", task, event, aside: !own });
    if (event.type === "notice" && !this.view.visible) void notify("warning", event.text);
    if (event.type !== "result") return;
    if (own && event.status === "done" && event.conversation !== (this.conversation ?? "")) {
      this.switchTo(event.conversation || undefined).catch((error: unknown) => notify("error", reasonOf(error)));
      if (event.conversation) this.view.reveal();
    } else if (!this.view.visible) {
      this.announce(event, own?.picks ?? false);
    }
    void this.server.refreshStatus();
  }

  private announce({ status, text, proposal, weakened_tests = [] }: Result, picks: boolean): void {
    for (const warning of weakened_tests) void notify("warning", warning);
    if (status === "failed") {
      const remedy = this.server.problem?.remedy;
      void notify("error", text, ...(remedy ? [remedy.title] : [])).then((chosen) => {
        if (chosen && remedy) vscode.commands.executeCommand(`lsp-agent.${remedy.command}`);
      });
    } else if (status === "done" && !proposal && !picks) {
      this.view.reveal();
    } else if (proposal && !proposal.applied && !proposal.hunks.some(({ path }) => isInView(path))) {
      void notify("info", `Ready to review: ${proposal.title}`, "Review").then((chosen) => {
        if (chosen) vscode.commands.executeCommand("lsp-agent.review", { proposal: proposal.id });
      });
    }
  }

  private abandon(): void {
    const text = "The server stopped during this turn. Send a message to go on.";
    for (const task of this.running) {
      this.hear(task, { type: "result", status: "failed", text, conversation: this.conversation ?? "" });
    }
  }

  private remember(conversation: string | undefined): void {
    this.conversation = conversation;
    void this.memory.update("conversation.v1", conversation);
  }

  private record(entry: Entry): void {
    this.entries.push(entry);
    this.view.post(entry);
    this.changed.fire();
  }
}
