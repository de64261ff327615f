/** One task in the feed: what the user said, and all that came of it. */

import type { Standing } from "../src/messages";
import type { AgentEvent, ErrorKind, Result, Todo, Usage } from "../src/protocol";
import { REMEDIES, RETRY } from "../src/remedies";
import { button, command, element, icon, iconButton, note, post, SPINNER } from "./dom";
import { addLinks } from "./links";
import { markdown, update } from "./markdown";
import { answeredRow } from "./question";
import { ToolCall } from "./toolCall";

const WAITING = "Waiting for the model…";
const TODO_ICONS = { pending: "circle-large-outline", in_progress: "arrow-circle-right", completed: "pass-filled" };
const compact = new Intl.NumberFormat("en", { notation: "compact" });

interface ReplyBlock {
  type: "text" | "reasoning";
  text: string;
  root: HTMLElement;
  into: HTMLElement;
  drawPending: boolean;
}

export class Turn {
  private readonly body = element("div", "body");
  /** Steering messages that the model has yet to be given. */
  private readonly queued = element("div", "body queued");
  private readonly doing = element("span", "title", "Starting…");
  private readonly clock = element("span", "clock");
  private readonly spent = element("span", "usage");
  private timedProgress: string | undefined; // one that counts seconds itself, in place of the clock
  private readonly footer = element("footer", "dim", icon(SPINNER), this.doing, this.clock, this.spent);
  private readonly todos = element("ul", "todos");
  readonly root = element("article", "turn", this.body, this.queued, this.footer);
  private readonly calls = new Map<string, ToolCall>();
  /** The blocks of the reply that is being streamed. */
  private reply: ReplyBlock[] = [];
  private hasPrompt = false;
  private answered = false;

  constructor(
    private readonly task: string,
    private readonly began: number,
  ) {}

  say(text: string, attached: string[] = []): void {
    const chips = attached.map((name) => element("span", "chip", icon("file-media"), name));
    (this.hasPrompt ? this.queued : this.body).append(element("div", "said", text, ...chips));
    this.hasPrompt = true;
  }

  add(block: HTMLElement): void {
    this.reply = [];
    this.body.append(block);
  }

  /** Shows for how long the task has run. */
  tick(): void {
    const seconds = Math.floor((Date.now() - this.began) / 1000);
    this.clock.hidden = this.doing.textContent === this.timedProgress;
    this.clock.textContent = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
  }

  hear(event: AgentEvent, standing: Standing): void {
    switch (event.type) {
      case "started":
        if (standing !== "own") this.setAside(standing, event.conversation);
        if (!this.hasPrompt)
          this.say(
            event.prompt || event.title,
            event.attachments.map(({ name }) => name),
          );
        this.doing.textContent = WAITING;
        break;
      case "text":
      case "reasoning":
        this.stream(event.type, event.text);
        break;
      case "steered":
        // What the model was given also quotes the selection, so the message is shown as it was typed, if we have it.
        this.add(this.queued.querySelector<HTMLElement>(".said") ?? element("div", "said", event.text));
        break;
      case "answered":
        if (event.detail) this.add(markdown(event.detail));
        this.add(answeredRow(event.question, event.answer));
        break;
      case "retrying":
        for (const block of this.reply.splice(0)) block.root.remove();
        this.doing.textContent = event.text;
        break;
      case "notice":
        this.body.append(addLinks(note("warning", event.text)));
        break;
      case "progress":
        this.doing.textContent = event.text + (event.total ? ` ${Math.floor((100 * event.done) / event.total)}%` : "");
        this.timedProgress = event.waited ? event.text : undefined;
        break;
      case "tool_started":
        this.call(event.call).start(event);
        this.doing.textContent = `Running ${event.tool}…`;
        break;
      case "tool_output":
        this.calls.get(event.call)?.addOutput(event.text);
        break;
      case "tool_finished":
        this.call(event.call).finish(event);
        if (!this.body.querySelector(".codicon-loading")) this.doing.textContent = WAITING;
        break;
      case "usage":
        this.reply = [];
        this.showUsage(event.total);
        break;
      case "todos":
        this.todos.replaceChildren(...event.items.map(todoRow));
        this.add(this.todos);
        break;
      case "checked":
        this.doing.textContent = WAITING;
        break;
      case "fixes":
        for (const { path, line, message, outcome } of event.errors) {
          this.add(addLinks(note("info", `${outcome}: ${path}:${line}: ${message}`)));
        }
        break;
      case "result":
        this.end(event, standing);
    }
  }

  /** A task of another conversation gets a box, with its own Stop. */
  private setAside(standing: Standing, conversation: string): void {
    this.root.classList.add("aside", standing);
    if (standing === "left") this.footer.append(button("link", () => post({ kind: "continue", conversation }), "Open"));
    this.footer.append(iconButton("debug-stop", "Stop this task", () => post({ kind: "stop", task: this.task })));
  }

  private stream(type: ReplyBlock["type"], text: string): void {
    const last = this.reply.at(-1);
    const block = last?.type === type ? last : this.beginBlock(type);
    block.text += text;
    this.answered ||= type === "text";
    this.doing.textContent = type === "text" ? "Writing…" : "Thinking…";
    if (block.drawPending) return;
    block.drawPending = true;
    requestAnimationFrame(() => {
      block.drawPending = false;
      update(block.into, markdown(block.text));
    });
  }

  private beginBlock(type: ReplyBlock["type"]): ReplyBlock {
    const into = element("div", "markdown");
    const root =
      type === "text" ? into : element("details", "call", element("summary", "", icon("lightbulb"), "Reasoning"), into);
    const block = { type, text: "", root, into, drawPending: false };
    this.reply.push(block);
    this.body.append(root);
    return block;
  }

  private call(id: string): ToolCall {
    let call = this.calls.get(id);
    if (!call) {
      this.calls.set(id, (call = new ToolCall()));
      this.add(call.root);
    }
    return call;
  }

  private showUsage({ input_tokens, output_tokens, cost }: Usage): void {
    if (!input_tokens && !output_tokens) return;
    const price = cost === null ? "" : ` · $${cost.toFixed(cost < 0.1 ? 4 : 2)}`;
    this.spent.textContent = `${compact.format(input_tokens)} in · ${compact.format(output_tokens)} out${price}`;
  }

  private end(result: Result, standing: Standing): void {
    const { status, text, usage, conversation, proposal, outcome, weakened_tests = [] } = result;
    this.queued.replaceChildren(); // they go back to the message box
    if (status !== "done") this.add(addLinks(note(status === "cancelled" ? "info" : "error", text)));
    else if (!this.answered && text) this.add(markdown(text));
    if (result.error_kind) this.add(remedyButtons(result.error_kind, standing));
    if (proposal?.applied && outcome) this.add(note(proposal.check.state === "clean" ? "info" : "warning", outcome));
    for (const warning of weakened_tests) this.add(note("warning", warning));
    for (const spinner of this.body.querySelectorAll(".codicon-loading")) spinner.replaceWith(icon("circle-slash"));
    if (usage) this.showUsage(usage);
    const followUp = button("link", () => post({ kind: "continue", conversation }), "Follow up on this");
    this.footer.replaceChildren(...(standing !== "own" && conversation ? [followUp] : []), this.spent);
  }
}

function remedyButtons(kind: ErrorKind, standing: Standing): HTMLElement {
  const remedies = REMEDIES[kind].filter((remedy) => standing === "own" || remedy !== RETRY);
  const buttons = remedies.map((remedy, at) =>
    button(at ? "secondary" : "primary", command(remedy.command), remedy.title),
  );
  return element("div", "buttons remedies", ...buttons);
}

function todoRow({ content, status }: Todo): HTMLElement {
  const mark = Object.assign(icon(TODO_ICONS[status]), { ariaHidden: "false", role: "img", ariaLabel: status });
  return element("li", status, mark, element("span", "", content));
}
