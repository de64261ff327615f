/** The list of the server's completions for what is being typed. */

import type { Completion } from "../src/protocol";
import { element, post } from "./dom";

export class Completions {
  readonly root = Object.assign(element("ul", "completions"), { id: "completions", role: "listbox", hidden: true });
  private items: Completion[] = [];
  private chosen = 0;
  /** The text whose completions have yet to come. */
  private awaited?: string;
  /** Tab or Enter, pressed while the list was behind the typing. */
  private early?: string;

  constructor(private readonly input: HTMLTextAreaElement) {
    input.setAttribute("aria-controls", this.root.id);
    input.addEventListener("blur", () => {
      if (document.activeElement !== input) this.show([]); // VS Code blurs the whole frame on its way to focusing it
    });
    input.addEventListener("input", () => {
      this.early = undefined;
      this.awaited = this.typed;
      if (/^\/|@\S*$/.test(this.typed)) post({ kind: "complete", text: this.typed });
      else this.show([]);
    });
  }

  private get typed(): string {
    return this.input.value.slice(0, this.input.selectionStart);
  }

  offer(text: string, items: Completion[]): void {
    if (text !== this.typed) return;
    const key = this.early;
    this.awaited = this.early = undefined;
    this.show(items);
    if (key) this.input.dispatchEvent(new KeyboardEvent("keydown", { key }));
  }

  show(items: Completion[], chosen = 0): void {
    [this.items, this.chosen] = [items, chosen];
    const rows = items.map((item, at) =>
      Object.assign(element("li", "", element("span", "", item.text), element("span", "dim title", item.detail)), {
        id: `completion-${at}`,
        role: "option",
        ariaSelected: String(at === chosen),
        onmousedown: (event: Event) => {
          event.preventDefault();
          this.take(item);
        },
      }),
    );
    this.root.replaceChildren(...rows);
    this.root.hidden = !items.length;
    this.input.setAttribute("aria-activedescendant", rows[chosen]?.id ?? "");
    rows[chosen]?.scrollIntoView({ block: "nearest" });
  }

  /** Whether the key was for the list. Enter is not once a choice is typed out. */
  handles(key: string): boolean {
    const { items, chosen, typed } = this;
    const item = items[chosen];
    if (!item) return false;
    const applies = typed.endsWith(item.replaces) && !items.some(({ text }) => key === "Enter" && typed.endsWith(text));
    if (key === "ArrowDown") this.show(items, (chosen + 1) % items.length);
    else if (key === "ArrowUp") this.show(items, (chosen + items.length - 1) % items.length);
    else if (key === "Escape") this.show([]);
    else if (key !== "Tab" && key !== "Enter") return false;
    else if (this.awaited === typed) this.early = key;
    else if (applies) this.take(item);
    else return false;
    return true;
  }

  private take({ replaces, text }: Completion): void {
    const end = this.input.selectionStart;
    this.input.setRangeText(`${text} `, end - replaces.length, end, "end");
    this.show([]);
    this.input.dispatchEvent(new Event("input"));
  }
}
