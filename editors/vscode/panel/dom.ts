/** Builds elements. Strings always become text nodes. */

import type { FromPanel, Target } from "../src/messages";

const host = acquireVsCodeApi();
export const SPINNER = "loading codicon-modifier-spin";

export function post(message: FromPanel): void {
  host.postMessage(message);
}

export const command = (name: string, target?: Target) => () => post({ kind: "command", name, target });

export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  className = "",
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

export function icon(name: string): HTMLElement {
  return Object.assign(element("span", `codicon codicon-${name}`), { ariaHidden: "true" });
}

export function button(className: string, onclick: () => void, ...children: (Node | string)[]): HTMLButtonElement {
  return Object.assign(element("button", className, ...children), { onclick });
}

export function iconButton(name: string, label: string, onclick: () => void): HTMLButtonElement {
  return Object.assign(button("flat", onclick, icon(name)), { title: label, ariaLabel: label });
}

/** Plain text, in which only backticks mean anything. */
export function withCode(text: string): (Node | string)[] {
  return text.split(/`([^`\n]+)`/).map((piece, at) => (at % 2 ? element("code", "", piece) : piece));
}

export function note(kind: "info" | "warning" | "error", text: string): HTMLElement {
  return element("div", `note ${kind}`, icon(kind), element("span", "", ...withCode(text)));
}

/** Keeps the nodes that would look the same, so that a redraw loses neither the focus nor a click that has begun. */
export function redraw(parent: Element, children: Element[]): void {
  children.forEach((child, at) => {
    const old = parent.children[at];
    if (!old) parent.append(child);
    else if (old.isEqualNode(child)) return;
    else if (child.matches("section") && old.id === child.id) redraw(old, [...child.children]);
    else old.replaceWith(child);
  });
  while (parent.children[children.length]) parent.lastElementChild?.remove();
}
