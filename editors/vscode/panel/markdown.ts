/** Markdown with no HTML and no images, whose links lead only to web pages and files. */

import highlighter from "highlight.js/lib/common";
import MarkdownIt from "markdown-it";
import { element, iconButton, post } from "./dom";
import { addLinks } from "./links";

const LONGEST_HIGHLIGHTED = 20_000;

const parser = new MarkdownIt({
  html: false,
  highlight: (code, language) =>
    code.length <= LONGEST_HIGHLIGHTED && highlighter.getLanguage(language)
      ? highlighter.highlight(code, { language }).value
      : "",
}).disable("image");
parser.validateLink = (url) => /^https?:\/\//i.test(url) || /^[^:]+(:\d+)?$/.test(url);
// The content policy blocks `style` attributes, which is how a table's cells come aligned.
parser.core.ruler.push("align", ({ tokens }) => {
  for (const token of tokens) {
    const style = token.attrGet("style");
    if (style) token.attrs = [["class", String(style).replace("text-align:", "align-")]];
  }
});

export function markdown(text: string): HTMLElement {
  const root = element("div", "markdown");
  root.innerHTML = parser.render(text);
  for (const block of root.querySelectorAll("pre")) {
    const code = () => block.firstElementChild?.textContent ?? "";
    const copy = iconButton("copy", "Copy", () => void navigator.clipboard.writeText(code()));
    const insert = iconButton("insert", "Insert at the cursor", () => post({ kind: "insert", text: code() }));
    block.append(element("span", "actions", copy, insert));
  }
  return addLinks(root);
}

/** Makes `shown` look like `wanted`, keeping the nodes that it can, so that a selection survives a growing answer. */
export function update(shown: Node, wanted: Node): void {
  const children = [...wanted.childNodes];
  children.forEach((child, at) => {
    const old = shown.childNodes[at];
    if (!old) shown.appendChild(child);
    else if (old.isEqualNode(child)) return;
    else if (old instanceof Text && child instanceof Text) updateText(old, child.data);
    else if (old.cloneNode().isEqualNode(child.cloneNode())) update(old, child);
    else old.replaceWith(child);
  });
  while (shown.childNodes[children.length]) shown.lastChild?.remove();
}

function updateText(node: Text, text: string): void {
  let same = 0;
  while (same < node.length && node.data[same] === text[same]) same++;
  node.replaceData(same, node.length - same, text.slice(same));
}

export function diff(text: string): HTMLElement {
  const kinds: Record<string, string> = { "+": "hljs-addition", "-": "hljs-deletion", "@": "dim" };
  const kindOf = (line: string) => (/^(\+\+\+|---|diff) /.test(line) ? "dim" : kinds[line.charAt(0)]);
  const lines = text.trimEnd().split("\n");
  return element("pre", "output", ...lines.map((line) => element("div", kindOf(line), line)));
}
