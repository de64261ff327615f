/** Keeps hunks drawn in every visible editor, each under a row of buttons. */

import * as vscode from "vscode";
import type { Target } from "../messages";
import { verdictIcon, verdictOf } from "../wording";
import { Drawing, type Layer } from "./drawing";
import type { Proposals } from "./proposals";

const color = (id: string) => new vscode.ThemeColor(id);
const wholeLine = (ruler: string) => ({
  isWholeLine: true,
  overviewRulerColor: color(ruler),
  overviewRulerLane: vscode.OverviewRulerLane.Left,
});
const bar = (id: string) => ({
  isWholeLine: true,
  borderColor: color(id),
  borderStyle: "solid",
  borderWidth: "0 0 0 2px",
});

const STYLES: Record<Layer, vscode.DecorationRenderOptions> = {
  removedLine: {
    ...wholeLine("editorOverviewRuler.deletedForeground"),
    backgroundColor: color("diffEditor.removedLineBackground"),
  },
  rewordedLine: wholeLine("editorOverviewRuler.modifiedForeground"), // a tint would drown that of the new words
  removedWords: { backgroundColor: color("diffEditor.removedTextBackground"), textDecoration: "line-through" },
  insertion: wholeLine("editorOverviewRuler.addedForeground"),
  conflict: { ...wholeLine("editorWarning.foreground"), backgroundColor: color("inputValidation.warningBackground") },
  newWords: {},
  extent: bar("focusBorder"),
  failingExtent: bar("editorError.foreground"),
};

export function showHunks(proposals: Proposals): vscode.Disposable {
  const rangeBehavior = vscode.DecorationRangeBehavior.ClosedClosed;
  const types = (Object.keys(STYLES) as Layer[]).map(
    (layer) => [layer, vscode.window.createTextEditorDecorationType({ ...STYLES[layer], rangeBehavior })] as const,
  );
  const draw = () => {
    for (const editor of vscode.window.visibleTextEditors) {
      const { document, options } = editor;
      // While the server is behind, the editor moves what is drawn along with the typing.
      if (document.uri.scheme !== "file" || proposals.isBehind(document)) continue;
      const { layers } = new Drawing(Number(options.tabSize), proposals.hunksIn(document));
      for (const [layer, type] of types) editor.setDecorations(type, layers[layer]);
    }
  };
  return vscode.Disposable.from(
    ...types.map(([, type]) => type),
    proposals.changed.event(draw),
    vscode.window.onDidChangeVisibleTextEditors(draw),
    vscode.languages.registerCodeLensProvider(
      { scheme: "file" },
      { onDidChangeCodeLenses: proposals.changed.event, provideCodeLenses: (document) => lenses(proposals, document) },
    ),
  );
}

function lenses(proposals: Proposals, document: vscode.TextDocument): vscode.CodeLens[] {
  return proposals.hunksIn(document).flatMap(({ proposal, file, hunk, first, last }, at, all) => {
    const target: Target = { proposal: proposal.id, file: file.uri, hunk: hunk.id };
    const lens = (title: string, command: string, tooltip = proposal.title) =>
      new vscode.CodeLens(document.lineAt(first).range, {
        title: title.replace(") ", ")\u00a0"),
        command: `lsp-agent.${command}`,
        tooltip,
        arguments: [target],
      });
    // VS Code redraws lenses late, so a button that stayed through the turn would be for a hunk that it has replaced.
    if (proposals.working.includes(proposal.id)) return [lens("$(loading~spin) Still being worked on", "ask")];
    let accept = "Accept";
    if (file.kind === "delete") accept = "Delete this file";
    else if (hunk.changes.length > 1) accept = `Accept lines ${first + 1}–${last + 1}`;
    if (proposal.check.state === "problems") accept += " anyway";
    const buttons = [
      hunk.conflict ? lens("$(refresh) Redo this hunk", "redoHunk") : lens(`$(check) ${accept}`, "acceptHunk"),
      lens("$(discard) Reject", "rejectHunk"),
      lens(proposals.position(hunk), "nextHunk", "Go to the next hunk"),
    ];
    if (hunk.note) buttons.push(lens(hunk.note, "compareFile"));
    if (hunk.conflict) return [...buttons, lens("$(warning) You changed these lines too", "compareFile")];
    if (all[at + 1]?.first === first) return buttons; // the next proposal's buttons need the room
    return [...buttons, lens(`$(${verdictIcon(proposal)}) ${verdictOf(proposal)}`, "showVerdict", verdictOf(proposal))];
  });
}
