/** Turns hunks into decorations: their extent, their old lines, and the new words of a small rewording. */

import * as vscode from "vscode";
import type { Change, Line } from "../protocol";
import { blocksOf } from "./blocks";
import type { PlacedHunk } from "./proposals";

export type Layer =
  "extent" | "failingExtent" | "removedLine" | "rewordedLine" | "removedWords" | "insertion" | "conflict" | "newWords";

export class Drawing {
  readonly layers: Record<Layer, vscode.DecorationOptions[]> = {
    extent: [],
    failingExtent: [],
    removedLine: [],
    rewordedLine: [],
    removedWords: [],
    insertion: [],
    conflict: [],
    newWords: [],
  };

  constructor(
    private readonly tabSize: number,
    hunks: PlacedHunk[],
  ) {
    for (const { proposal, hunk, first, last } of hunks) {
      const layer = proposal.check.state === "problems" ? "failingExtent" : "extent";
      this.layers[hunk.conflict ? "conflict" : layer].push({ range: new vscode.Range(first, 0, last, 0) });
    }
    for (const { changes, hasRows } of blocksOf(hunks).filter((block) => !block.of.hunk.conflict)) {
      for (const change of changes) this.draw(change, !hasRows && change.new.length > 0);
    }
  }

  private draw(change: Change, inPlace: boolean): void {
    change.old.forEach((old, at) => {
      const row = change.line + at;
      this.mark(inPlace ? "rewordedLine" : "removedLine", row);
      let column = 0;
      for (const [text, changed] of old) {
        if (changed) this.mark("removedWords", row, column, column + text.length);
        column += text.length;
      }
      if (inPlace) this.drawNewWords(row, old, change.new[at] ?? []);
    });
    if (!change.old.length) this.mark("insertion", Math.max(0, change.line - 1));
  }

  private drawNewWords(row: number, old: Line, line: Line): void {
    // The column of each unchanged character, since new words go just before one, or at the end.
    const columns: number[] = [];
    let column = 0;
    for (const [text, changed] of old) {
      for (const end = column + text.length; column < end; column++) if (!changed) columns.push(column);
    }
    let kept = 0;
    for (const [text, changed] of line) {
      if (changed) this.addWords(row, columns[kept] ?? column, text);
      else kept += text.length;
    }
  }

  private addWords(row: number, column: number, text: string): void {
    const after = {
      contentText: printable(text, this.tabSize).replaceAll(" ", "\u00a0"), // spaces collapse in a CSS string
      color: new vscode.ThemeColor("editor.foreground"),
      backgroundColor: new vscode.ThemeColor("diffEditor.insertedTextBackground"),
      border: "1px solid", // the tint alone is faint in light themes
      borderColor: new vscode.ThemeColor("editorGutter.addedBackground"),
    };
    this.layers.newWords.push({ range: new vscode.Range(row, column, row, column), renderOptions: { after } });
  }

  private mark(layer: Layer, row: number, start = 0, end = 0): void {
    this.layers[layer].push({ range: new vscode.Range(row, start, row, end) });
  }
}

/** Expands tabs, and replaces the characters that could hide or reorder text. */
export function printable(text: string, tabSize: number): string {
  return text.replaceAll("\t", " ".repeat(tabSize)).replace(/[\p{Cc}\p{Bidi_C}\u2028\u2029]/gu, "\ufffd");
}
