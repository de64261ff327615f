/** Questions stay open in the chat. One is also put in a quick pick or a notification where the chat is not in use. */

import * as vscode from "vscode";
import type { Entry } from "../messages";
import { notify } from "../notify";
import type { Answer, Choice, Question } from "../protocol";
import { answerInWords, labelOf } from "../wording";

const LONGEST_IN_NOTIFICATION = 400;
const SHOW = "Show in Chat";

export class Questions {
  private readonly open = new Map<number, { question: Question; resolve: (answer: Answer | null) => void }>();
  private readonly inChatOnly = new Map<number, Question>();
  private lastId = 0;

  constructor(private readonly record: (entry: Entry) => void) {}

  /** How many are waiting for an answer. */
  get count(): number {
    return this.open.size;
  }

  /** The open question of a task that a typed message can answer. */
  answerable(task: string | undefined): { id: number; question: Question } | undefined {
    const asked = [...this.open].map(([id, { question }]) => ({ id, question }));
    return asked.find(({ question }) => question.task === task && answerInWords(question, "") !== undefined);
  }

  ask(question: Question, where: "chat" | "pick" | "notification", isOwn: boolean): Promise<Answer | null> {
    const id = ++this.lastId;
    return new Promise((resolve) => {
      this.open.set(id, { question, resolve });
      this.record({ kind: "question", id, question, isOwn });
      if (where === "chat") this.inChatOnly.set(id, question);
      if (where === "pick") void this.pick(id, question);
      if (where === "notification") void this.announce(id, question);
    });
  }

  /** For when the chat is hidden. VS Code may tell us that only after a question that nobody saw. */
  announceWaiting(): void {
    for (const [id, question] of this.inChatOnly) void this.announce(id, question);
    this.inChatOnly.clear();
  }

  answer(id: number, answer: Answer | null): void {
    this.inChatOnly.delete(id);
    this.open.get(id)?.resolve(answer);
    if (this.open.delete(id)) this.record({ kind: "answered", id });
  }

  drop(task: string): void {
    for (const [id, asked] of this.open) if (asked.question.task === task) this.answer(id, null);
  }

  private choose(id: number, choice: Choice | undefined): void {
    this.answer(id, choice ? { choices: [choice.id] } : null);
  }

  private async pick(id: number, { choices, text }: Question): Promise<void> {
    const items = choices.map((choice) => ({ label: choice.label, description: choice.description, choice }));
    const chosen = await vscode.window.showQuickPick(items, { placeHolder: text, matchOnDescription: true });
    this.choose(id, chosen?.choice);
  }

  /** Dismissing it answers nothing. It offers a yes only where it can show all that the yes would allow. */
  private async announce(id: number, question: Question): Promise<void> {
    const { choices, tool, subject, reason, detail, proposal, multiple, free_text } = question;
    const text = reason ? `Allow ${tool}: ${subject}\n${reason}` : question.text;
    const fits = text.length <= LONGEST_IN_NOTIFICATION && !detail && !proposal && !multiple && !free_text;
    const offered = fits ? choices.filter((_, at) => at === 0 || at === choices.length - 1) : [];
    const buttons = offered.map((choice) => labelOf(question, choice));
    const chosen = await notify("warning", text.replaceAll("\n", " ⏎ "), ...buttons, SHOW);
    if (chosen === SHOW) await vscode.commands.executeCommand("lsp-agent.ask");
    else if (chosen) this.choose(id, offered[buttons.indexOf(chosen)]);
  }
}
