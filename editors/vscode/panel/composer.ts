/** Where the user writes. */

import type { Activity, Unsent } from "../src/messages";
import type { Attachment, Status } from "../src/protocol";
import { Completions } from "./completions";
import { button, command, element, icon, iconButton, post } from "./dom";
import { Recall } from "./recall";

const PLACEHOLDERS = {
  idle: "Ask, or describe a change",
  working: "Steer, or Esc to stop",
  asking: "Or say what to do instead",
  askingInWords: "Or answer in your own words",
};

export class Composer {
  readonly input = Object.assign(element("textarea"), { ariaLabel: "Message", rows: 1 });
  readonly completions = new Completions(this.input);
  private readonly chips = element("div", "chips");
  private readonly mode = Object.assign(button("flat", command("chooseMode")), { title: "Choose mode" });
  private readonly model = Object.assign(button("flat", command("chooseModel")), { title: "Choose model" });
  private readonly fullness = button("flat", command("showContext"));
  private readonly stop = iconButton("debug-stop", "Stop", () => post({ kind: "stop" }));
  private readonly send = iconButton("send", "Send", () => this.submit());
  private readonly tools = element(
    "div",
    "tools",
    this.mode,
    this.model,
    element("span", "title"),
    this.fullness,
    iconButton("attach", "Attach files", () => post({ kind: "pickFiles" })),
    this.stop,
    this.send,
  );
  readonly root = element("div", "composer", this.completions.root, this.chips, this.input, this.tools);
  readonly recall = new Recall();
  private attachments: Attachment[] = [];
  private context = "";
  private withContext = true;

  constructor(private readonly onSubmit: () => void) {
    this.input.onkeydown = (event) => {
      if (event.isComposing || event.shiftKey) return;
      if (this.completions.handles(event.key) || this.recall.handles(event.key, this.input)) event.preventDefault();
      else if (event.key === "Enter") {
        event.preventDefault();
        this.submit();
      }
    };
    this.input.onpaste = (event) => {
      const images = [...(event.clipboardData?.files ?? [])].filter((file) => file.type.startsWith("image/"));
      for (const image of images) this.paste(image);
    };
    this.input.addEventListener("input", () => this.save());
    this.setActivity("idle");
  }

  setActivity(activity: Activity): void {
    this.stop.hidden = activity === "idle";
    this.input.placeholder = PLACEHOLDERS[activity];
  }

  setStatus(status?: Status): void {
    this.mode.hidden = this.model.hidden = !status;
    this.fullness.hidden = !status?.context_window;
    if (status?.context_window) {
      this.fullness.textContent = `${Math.ceil((100 * status.context_used) / status.context_window)}%`;
      this.fullness.title = `The context holds ${status.context_used} of ${status.context_window} tokens`;
    }
    this.mode.replaceChildren(status?.mode ?? "", icon("chevron-down"));
    this.model.replaceChildren(
      element("span", "title", status?.model?.split("/").pop() ?? "No model"),
      icon("chevron-down"),
    );
  }

  setContext(label: string): void {
    this.context = label;
    this.drawChips();
  }

  /** Gives back what the server would not take. */
  restore({ text, attachments }: Unsent): void {
    this.input.value = [text, this.input.value].filter(Boolean).join("\n");
    this.attachments.unshift(...attachments);
    this.save();
    this.drawChips();
  }

  attach(attachments: Attachment[]): void {
    this.attachments.push(...attachments);
    this.save();
    this.drawChips();
  }

  private paste(file: File): void {
    const reader = new FileReader();
    reader.onload = () => this.attach([{ name: file.name, data: (reader.result as string).replace(/^[^,]*,/, "") }]);
    reader.readAsDataURL(file);
  }

  /** The extension keeps the draft for when the window is reloaded. Pasted images are too large for that. */
  private save(): void {
    post({ kind: "keep", unsent: { text: this.input.value, attachments: this.attachments.filter(({ uri }) => uri) } });
  }

  private submit(): void {
    const text = this.input.value.trim();
    if (!text) return;
    post({ kind: "send", draft: { text, attachments: this.attachments, withContext: this.withContext } });
    this.recall.add(text);
    this.input.value = "";
    this.attachments = [];
    this.save();
    this.completions.show([]);
    this.drawChips();
    this.onSubmit();
  }

  private drawChips(): void {
    const chip = (title: string, act: () => void, ...content: (Node | string)[]) => {
      const onclick = () => {
        act();
        this.save();
        this.drawChips();
        this.input.focus();
      };
      return Object.assign(button("chip", onclick, ...content), { title });
    };
    const toggle = () => (this.withContext = !this.withContext);
    const context = chip(
      "Tell the agent what you are looking at",
      toggle,
      icon(this.withContext ? "eye" : "eye-closed"),
      this.context,
    );
    context.ariaPressed = String(this.withContext);
    const files = this.attachments.map(({ name, uri }, at) =>
      chip("Remove", () => this.attachments.splice(at, 1), icon(uri ? "file" : "file-media"), name, icon("close")),
    );
    this.chips.replaceChildren(...(this.context ? [context] : []), ...files);
  }
}
