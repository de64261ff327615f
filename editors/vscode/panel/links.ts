/** Makes web addresses, and the names of files that exist, into links. */

import { element, post } from "./dom";

const ADDRESS = /https?:\/\/[^\s<>"'`]*[^\s<>"'`.,;:!?)\]]/u;
const FILE = /(?<![\p{L}\p{N}_./\\-])((?:[A-Za-z]:)?[\p{L}\p{N}_./\\-]{1,300}\.[A-Za-z]\w{0,9})\b(?::(\d{1,9}))?/u;
const EITHER = new RegExp(`${ADDRESS.source}|${FILE.source}`, "gu");

/** Whether each name that the extension has been asked about is a file. */
const known = new Map<string, boolean>();
let unasked: string[] = [];

export function addLinks<Root extends HTMLElement>(root: Root): Root {
  for (const anchor of root.querySelectorAll("a")) {
    const address = anchor.getAttribute("href") ?? "";
    const [, path = "", line] = /^(.*?)(?:(?::|#L)(\d+).*)?$/s.exec(address) ?? [];
    const link = /^https?:/i.test(address) ? webLink(address) : fileLink(path, line);
    link.append(...anchor.childNodes);
    anchor.replaceWith(link);
  }
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  const texts: Text[] = [];
  while (walker.nextNode()) texts.push(walker.currentNode as Text);
  for (const text of texts.filter(({ parentElement }) => !parentElement?.closest("a"))) {
    for (const match of [...text.data.matchAll(EITHER)].reverse()) {
      const [whole, path, line] = match;
      const found = text.splitText(match.index);
      found.splitText(whole.length);
      const link = path ? fileLink(path, line) : webLink(whole);
      found.replaceWith(link);
      link.append(found);
    }
  }
  root.normalize();
  return root;
}

/** An anchor, which becomes a link once the file is known to exist. */
export function fileLink(path: string, line?: string | number, ...children: (Node | string)[]): HTMLAnchorElement {
  const link = element("a", "", ...children);
  Object.assign(link.dataset, { path, line: line ?? "" });
  if (known.get(path)) link.href = "#";
  if (!known.has(path)) ask(path);
  return link;
}

export function showFiles(paths: string[]): void {
  for (const path of paths) known.set(path, true);
  for (const link of document.querySelectorAll<HTMLAnchorElement>("a[data-path]:not([href])")) {
    if (known.get(link.dataset.path ?? "")) link.href = "#";
  }
}

/** Asks again about the names that were no files, since a task may have made them. */
export function lookAgain(): void {
  for (const [path, exists] of known) if (!exists) ask(path);
}

function ask(path: string): void {
  known.set(path, false);
  if (unasked.push(path) > 1) return;
  setTimeout(() => {
    post({ kind: "findFiles", paths: unasked });
    unasked = [];
  }, 100);
}

const webLink = (address: string) => Object.assign(element("a"), { href: address, title: address });

// Caught before VS Code's own handler, because a published page must be served before it is opened.
document.addEventListener(
  "click",
  (event) => {
    const link = (event.target as Element).closest<HTMLAnchorElement>("a[href]");
    if (!link) return;
    event.preventDefault();
    event.stopPropagation();
    const { path, line } = link.dataset;
    post(
      path ? { kind: "openFile", path, line: Number(line) || undefined } : { kind: "openAddress", address: link.href },
    );
  },
  { capture: true },
);
