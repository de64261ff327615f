/** One tool call in the feed: a line that says what it is, and its output folded under it. */

import type { ToolFinished, ToolStarted } from "../src/protocol";
import { command, element, icon, iconButton, SPINNER } from "./dom";
import { addLinks } from "./links";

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

  finish(event: ToolFinished): void {
    this.describe(event, event.failed ? "error" : "check");
    this.output.textContent = event.output;
    addLinks(this.output);
    this.root.open = false;
  }

  private describe({ tool, subject }: ToolStarted | ToolFinished, state: string): void {
    const what = Object.assign(addLinks(element("span", "subject", subject)), { title: subject });
    this.summary.replaceChildren(icon(state), element("span", "tool", tool), what);
  }
}
