/** Syntax colours for proposed lines. The editor's own are closed to extensions, so these are the theme's nearest. */

import { posix } from "node:path";
import highlighter from "highlight.js/lib/common";
import type * as vscode from "vscode";

const LONGEST_HIGHLIGHTED = 400_000;
const PLAIN = "editor-foreground";
const COLORS: Record<string, string> = {
  keyword: "debugTokenExpression-name",
  literal: "debugTokenExpression-boolean",
  name: "debugTokenExpression-boolean",
  string: "debugTokenExpression-string",
  regexp: "debugTokenExpression-string",
  number: "debugTokenExpression-number",
  title: "symbolIcon-functionForeground",
  built_in: "symbolIcon-functionForeground",
  type: "symbolIcon-functionForeground",
  section: "symbolIcon-functionForeground",
  attr: "symbolIcon-fieldForeground",
  attribute: "symbolIcon-fieldForeground",
  comment: "descriptionForeground",
  meta: "descriptionForeground",
  subst: PLAIN,
};

/** Colours the lines of a text in a document's language. The result gives a character's colour, as a theme colour's name. */
export function colorize(lines: string[], document: vscode.TextDocument): (line: number, column: number) => string {
  const text = lines.join("\n");
  const names = [posix.extname(document.uri.path).slice(1), document.languageId];
  const language = names.find((name) => highlighter.getLanguage(name));
  if (!language || text.length > LONGEST_HIGHLIGHTED) return () => PLAIN;

  const colors: string[][] = [[]];
  const open: string[] = [];
  const html = highlighter.highlight(text, { language, ignoreIllegals: true }).value;
  for (const [piece, scope] of html.matchAll(/<span class="(?:hljs-)?(\w*)[^>]*>|<\/span>|&[^;]+;|[^]/g)) {
    const color = open.at(-1) ?? PLAIN;
    if (scope !== undefined) open.push(COLORS[scope] ?? color);
    else if (piece === "</span>") open.pop();
    else if (piece === "\n") colors.push([]);
    else colors.at(-1)?.push(color);
  }
  return (line, column) => colors[line]?.[column] ?? PLAIN;
}
