/**
 * A block's new lines, as the HTML of a comment. A Markdown code block would not wrap and could not be green, so each
 * word is a span of its own, and the browser breaks lines between them.
 */

import * as vscode from "vscode";
import type { Line } from "../protocol";
import { type Block, textOf } from "./blocks";
import { printable } from "./drawing";
import { growthOf, type PendingFile } from "./proposals";
import { colorize } from "./syntax";

const LONGEST_UNBROKEN = 24;
/** VS Code cuts Markdown off at 100,000 characters. */
const LONGEST_COMMENT = 95_000;
const BLANK: Line = [[" ", false]];

export interface Row {
  line: Line;
  added: boolean;
  /** In the proposed text, from 0. */
  number: number;
}

/** The block's new lines, with the unchanged lines between its changes. */
export function rowsOf({ changes, start, of }: Block, document: vscode.TextDocument): Row[] {
  const before = applicable(of).filter((change) => change.line < start);
  let number = start + growthOf(before);
  let next = start;
  const rows: Row[] = [];
  for (const change of changes) {
    // A conflicting hunk's lines are no longer in the document.
    for (; next < change.line && next < document.lineCount && !of.hunk.conflict; next++) {
      rows.push({ line: [[document.lineAt(next).text, false]], added: false, number: number++ });
    }
    for (const line of change.new) rows.push({ line, added: true, number: number++ });
    next += change.old.length;
  }
  return rows;
}

/** Writes rows for one document. It colours each proposed text once, and whole, since a row may be inside a string. */
export class RowWriter {
  private readonly colored = new Map<string, ReturnType<typeof colorize>>();

  constructor(
    private readonly document: vscode.TextDocument,
    private readonly tabSize: number,
  ) {}

  /** Returns one table, or several where the rows are too many for one comment. */
  tables({ of }: Block, rows: Row[], errors: Map<number, string[]>): string[] {
    const colorAt = of.hunk.conflict ? this.colorAlone(rows) : this.colorInFile(of);
    const cells = rows.map((row) => {
      const sign = span(row.added ? "  + " : "    ", "editorGutter-addedBackground");
      const code = this.words(row, (column) => colorAt(row.number, column));
      const notes = (errors.get(row.number) ?? []).map((message) => `<br>${errorHtml(message)}`);
      return `<tr><td><code>${sign}</code></td><td><code>${code}</code>${notes.join("")}</td></tr>`;
    });
    const tables = [""];
    for (const cell of cells) {
      const table = tables.pop() ?? "";
      if (table && table.length + cell.length > LONGEST_COMMENT) tables.push(table, cell);
      else tables.push(table + cell);
    }
    return tables.map((table) => `<table>${table}</table>`);
  }

  private words({ line, added }: Row, colorAt: (column: number) => string): string {
    const spans: string[] = [];
    let column = 0;
    for (const [piece, changed] of textOf(line) ? line : BLANK) {
      const background = changed ? "diffEditor-insertedTextBackground" : "diffEditor-insertedLineBackground";
      let word = "";
      for (const character of piece) {
        const color = colorAt(column);
        word += character;
        column += character.length;
        const endsWord = /[ ,(]/.test(character) || word.length >= LONGEST_UNBROKEN;
        if (!endsWord && colorAt(column) === color) continue;
        spans.push(span(printable(word, this.tabSize), color, added ? background : undefined), endsWord ? "<wbr>" : "");
        word = "";
      }
      if (word) spans.push(span(printable(word, this.tabSize), colorAt(column - 1), added ? background : undefined));
    }
    return spans.join("");
  }

  private colorAlone(rows: Row[]) {
    const colorAt = colorize(
      rows.map(({ line }) => textOf(line)),
      this.document,
    );
    return (number: number, column: number) => colorAt(number - (rows[0]?.number ?? 0), column);
  }

  private colorInFile(pending: PendingFile) {
    let colorAt = this.colored.get(pending.proposal.id);
    if (!colorAt) {
      let lines = this.document.getText().split(/\r?\n/);
      for (const { line, old, new: added } of applicable(pending).toReversed()) {
        lines = [...lines.slice(0, line), ...added.map(textOf), ...lines.slice(line + old.length)];
      }
      this.colored.set(pending.proposal.id, (colorAt = colorize(lines, this.document)));
    }
    return colorAt;
  }
}

const applicable = ({ file }: PendingFile) => file.hunks.flatMap((hunk) => (hunk.conflict ? [] : hunk.changes));

/** An error's message, in red, broken between its words. */
export function errorHtml(message: string): string {
  const words = (message.split("\n")[0] ?? "").split(" ").map((word) => span(printable(word, 1), "errorForeground"));
  return `<span style="color:var(--vscode-errorForeground);"><span class="codicon codicon-error"></span></span> ${words.join(" ")}`;
}

/** A verdict with problems, as a red banner. A code lens cannot have a colour. */
export function failureHtml(verdict: string): string {
  const words = ` ${verdict} `
    .split(/(?<= )/)
    .map((word) => span(word.replace(" ", "\u00a0"), "statusBarItem-errorForeground", "statusBarItem-errorBackground"));
  return `<p><strong>${words.join("<wbr>")}</strong></p>`;
}

function span(text: string, color: string, background?: string): string {
  const fill = background ? `background-color:var(--vscode-${background});` : "";
  const escaped = text.replace(/[^\p{L}\p{N} ]/gu, (character) => `&#${character.codePointAt(0) ?? 0};`);
  return `<span style="color:var(--vscode-${color});${fill}">${escaped}</span>`;
}
