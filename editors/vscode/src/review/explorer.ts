/** Marks the files that have pending hunks, and their folders, in Explorer and on tabs. */

import * as vscode from "vscode";
import { countOf } from "../wording";
import type { Proposals } from "./proposals";

export function markFiles(proposals: Proposals): vscode.Disposable {
  const changed = new vscode.EventEmitter<vscode.Uri[]>();
  let marks = new Map<string, vscode.FileDecoration>();

  const update = () => {
    const earlier = marks;
    marks = new Map();
    const uris = new Set(proposals.files.map(({ file }) => vscode.Uri.parse(file.uri).toString()));
    for (const uri of uris) {
      const pending = proposals.in(vscode.Uri.parse(uri));
      const hunks = pending.flatMap(({ file }) => file.hunks).length;
      const deletes = pending.some(({ file }) => file.kind === "delete");
      const tooltip = deletes ? "lsp-agent proposes to delete it" : `${countOf(hunks, "hunk")} to review`;
      const color = new vscode.ThemeColor(deletes ? "list.errorForeground" : "textLink.foreground");
      marks.set(
        uri,
        Object.assign(new vscode.FileDecoration(deletes ? "−" : "±", tooltip, color), { propagate: true }),
      );
    }
    const differing = [...earlier.keys(), ...uris].filter(
      (uri) => earlier.get(uri)?.tooltip !== marks.get(uri)?.tooltip,
    );
    if (differing.length) changed.fire(differing.map((uri) => vscode.Uri.parse(uri)));
  };
  return vscode.Disposable.from(
    proposals.changed.event(update),
    vscode.window.registerFileDecorationProvider({
      onDidChangeFileDecorations: changed.event,
      provideFileDecoration: (uri) => marks.get(uri.toString()),
    }),
  );
}
