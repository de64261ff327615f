/** One tool call in the feed: a line that says what it is, and its output folded under it. */

import type { ToolFinished, ToolStarted } from "../src/protocol";
import { command, element, icon, iconButton, SPINNER } from "./dom";
import { addLinks } from "./links";
import { diff } from "./markdown";

const LONGEST_LIVE_OUTPUT = 20_000;

export class ToolCall {
  private readonly summary = element("summary");
  private readonly output = element("pre", "output");
  readonly root = element("details", "call", this.summary, this.output);

  start(event: ToolStarted): void {
    this.describe(event, SPINNER);
  }

  addOutput(text: string): void {
    if (!this.output.textContent) {
      this.root.open = true;
      this.summary.append(iconButton("debug-disconnect", "Send to the background", command("background")));
    }
    this.output.textContent = (this.output.textContent + text).slice(-LONGEST_LIVE_OUTPUT);
    this.output.scrollTop = this.output.scrollHeight;
  }

  /** A command that failed stays open at the end of its output, and an edit shows its diff. */
  finish(event: ToolFinished): void {
    const { failed, exit_status, output, diff: changed } = event;
    this.describe(event, failed || exit_status ? "error" : "check");
    if (exit_status) this.summary.append(element("span", "removed count", `exit ${exit_status}`));
    if (changed) {
      const lines = changed.split("\n").filter((line) => !/^(\+\+\+|---|diff|new file|deleted file) /.test(line));
      const count = (sign: string) => lines.filter((line) => line.startsWith(sign)).length;
      if (count("+")) this.summary.append(element("span", "added count", `+${count("+")}`));
      if (count("-")) this.summary.append(element("span", "removed count", `−${count("-")}`));
      this.output.replaceWith(diff(changed));
    } else {
      this.output.replaceChildren(addLinks(element("div", "", output.trimEnd())));
      this.output.classList.toggle("tail", exit_status !== null);
    }
    this.root.open = Boolean(exit_status);
  }

  private describe({ tool, subject }: ToolStarted | ToolFinished, state: string): void {
    const what = Object.assign(addLinks(element("span", "subject", subject)), { title: subject });
    this.summary.replaceChildren(icon(state), element("span", "tool", tool), what);
  }
}
