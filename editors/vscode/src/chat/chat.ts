/** The conversation in the panel, and the tasks that run beside it. */

import * as vscode from "vscode";
import type { Activity, Draft, Entry, Standing, ToPanel } from "../messages";
import { notify, reasonOf } from "../notify";
import type { AgentEvent, Question, Result } from "../protocol";
import { Questions } from "./questions";
import { REMEDIES, RETRY } from "../remedies";
import type { Server } from "../server";
import { answerInWords } from "../wording";

export interface View {
  readonly visible: boolean;
  post(message: ToPanel): void;
  reveal(): void;
}

interface Task {
  began: number;
  standing: Standing;
  conversation?: string;
  /** It has changed its conversation's past, which is drawn again when it ends. */
  redraws?: boolean;
}

const isInView = (name: string) =>
  vscode.window.visibleTextEditors.some(
    ({ document }) => document.uri.scheme === "file" && document.uri.path.endsWith(name.replaceAll("../", "")),
  );

export class Chat {
  readonly changed = new vscode.EventEmitter<void>();
  readonly ended = new vscode.EventEmitter<string>();
  readonly questions = new Questions((entry) => this.record(entry));
  readonly running = new Map<string, Task>();
  entries: Entry[] = [];
  conversation?: string;
  /** The task that the user's last line started. */
  own?: { task: string; picks: boolean };
  /** The last line, if it failed before its turn began, so that the conversation does not have it. */
  private notBegun?: { draft: Draft; context: object };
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
      const isOwn = this.own?.task === question.task;
      if (isOwn && this.own?.picks) return this.questions.ask(question, "pick", isOwn);
      return this.questions.ask(question, view.visible && !this.callsUser ? "chat" : "notification", isOwn);
    });
    server.started.event(() => {
      const last = memory.get<string>("conversation.v1");
      if (last && !this.entries.length) this.switchTo(last).catch(() => this.remember(undefined));
    });
    server.stopped.event(() => this.abandon());
  }

  get activity(): Activity {
    const asked = this.questions.answerable(this.own?.task);
    if (asked) return asked.question.free_text ? "askingInWords" : "asking";
    return this.own ? "working" : "idle";
  }

  /** The conversations that have a task running. */
  get working(): string[] {
    return [...this.running.values()].flatMap(({ conversation }) => conversation ?? []);
  }

  /** The seconds after which a turn counts as long. 0 turns off the notifications for a user who is away. */
  private get bellAfter(): number {
    return this.server.status?.bell_after ?? 0;
  }

  /** Whether the user is in another window, or has not touched this one for a while, and wants to be called. */
  private get callsUser(): boolean {
    const { focused, active } = vscode.window.state;
    return this.bellAfter > 0 && !(focused && active);
  }

  /**
   * Sends a line: a prompt, a command, a steering message, or the answer to this turn's open question. With `picks`,
   * the user has just run a command, and expects its choices in a quick pick.
   */
  send(draft: Draft, context: object, picks = false): void {
    this.sending = this.sending.then(async () => {
      const { text, attachments } = draft;
      const asked = this.questions.answerable(this.own?.task);
      if (asked && !picks && !attachments.length) {
        this.questions.answer(asked.id, answerInWords(asked.question, text) ?? null);
        return;
      }
      try {
        if (this.own && !this.conversation)
          throw new Error("This turn has not begun yet. Send that again once it has.");
        const params = { prompt: text, attachments, conversation: this.conversation, ...context };
        const { task, steered } = await this.server.request<{ task: string; steered: boolean }>(
          "lspAgent/chat",
          params,
        );
        if (!steered) {
          this.own = { task, picks };
          if (!picks && text !== "/retry") this.notBegun = { draft, context };
          this.running.set(task, { began: Date.now(), standing: "own" });
        }
        this.record({ kind: "said", task, text, attached: attachments.map(({ name }) => name), at: Date.now() });
      } catch (error) {
        if (picks) void notify("error", reasonOf(error));
        else this.view.post({ kind: "refused", reason: reasonOf(error), draft });
      }
    });
  }

  /** Tries the last turn again. */
  retry(): void {
    const draft = { text: "/retry", attachments: [], withContext: false };
    if (!this.own) this.send(this.notBegun?.draft ?? draft, this.notBegun?.context ?? {});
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
    this.own = undefined;
    for (const [id, task] of this.running) {
      if (conversation && task.conversation === conversation) {
        this.own = { task: id, picks: false };
        task.standing = "own";
      } else if (task.standing === "own") {
        task.standing = "left";
      }
    }
    // A turn that is still running is drawn from the events that we have heard, which are more than are stored yet.
    const lastTurn = events.findLastIndex(({ type }) => type === "started");
    const stored = this.own ? events.slice(0, lastTurn) : events;
    let turn = 0;
    const past = stored.map((event): Entry => {
      if (event.type === "started") turn++;
      return { kind: "event", task: `past-${turn}`, event, standing: "own", at: Date.now() };
    });
    const live = this.entries.flatMap((entry): Entry[] => {
      if (entry.kind === "answered") return [entry];
      const task = this.running.get(entry.kind === "question" ? entry.question.task : entry.task);
      if (!task) return [];
      if (entry.kind === "question") return [{ ...entry, isOwn: task.standing === "own" }];
      return [entry.kind === "event" ? { ...entry, standing: task.standing } : entry];
    });
    this.entries = [...past, ...live];
    this.remember(conversation);
    this.view.post({ kind: "reset", entries: this.entries });
    this.changed.fire();
    void this.server.refreshStatus();
  }

  private hear(task: string, event: AgentEvent): void {
    const own = this.own?.task === task ? this.own : undefined;
    const state = this.running.get(task) ?? { began: Date.now(), standing: "action" };
    if (event.type === "result") {
      this.running.delete(task);
      this.ended.fire(task);
      this.questions.drop(task);
      if (own) this.own = undefined;
    } else {
      this.running.set(task, state);
    }
    if (event.type === "redraw") state.redraws = true;
    if (event.type === "started") state.conversation ??= event.conversation;
    if (own && event.type === "started") {
      this.remember(event.conversation);
      this.notBegun = undefined;
    }
    this.record({ kind: "event", task, event, standing: state.standing, at: Date.now() });
    if (event.type === "notice" && !this.view.visible) void notify("warning", event.text);
    if (event.type !== "result") return;
    const unsent = event.unsent?.join("\n");
    if (unsent) this.view.post({ kind: "unsent", unsent: { text: unsent, attachments: [] } });
    if (own && event.status === "done" && (state.redraws || event.conversation !== (this.conversation ?? ""))) {
      this.switchTo(event.conversation || undefined).catch((error: unknown) => notify("error", reasonOf(error)));
      if (event.conversation) this.view.reveal();
    } else {
      const isAwaited = this.callsUser && Date.now() - state.began >= this.bellAfter * 1000;
      if (isAwaited || !this.view.visible) this.announce(event, own, isAwaited);
    }
    void this.server.refreshStatus();
  }

  /** Tells a user who is not watching the chat how a task ended. `isAwaited` says that they left during a long one. */
  private announce(result: Result, own: Chat["own"], isAwaited: boolean): void {
    const { status, text, proposal, error_kind, weakened_tests = [] } = result;
    for (const warning of weakened_tests) void notify("warning", warning);
    if (status === "failed") {
      const remedies = error_kind ? REMEDIES[error_kind].filter((remedy) => own !== undefined || remedy !== RETRY) : [];
      void notify("error", text, ...remedies.map(({ title }) => title)).then((chosen) => {
        const remedy = remedies.find(({ title }) => title === chosen);
        if (remedy) vscode.commands.executeCommand(`lsp-agent.${remedy.command}`);
      });
    } else if (proposal && !proposal.applied) {
      if (!isAwaited && proposal.hunks.some(({ path }) => isInView(path))) return;
      void notify("info", `Ready to review: ${proposal.title}`, "Review").then((chosen) => {
        if (chosen) vscode.commands.executeCommand("lsp-agent.review", { proposal: proposal.id });
      });
    } else if (status === "done" && !own?.picks) {
      if (!proposal) this.view.reveal();
      if (isAwaited) void notify("info", result.outcome ?? "The task is finished.");
    }
  }

  private abandon(): void {
    const text = "The server stopped during this turn. Send a message to go on.";
    for (const task of this.running.keys()) {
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
