/** What the server needs of the editor's buffers: saving, cell edits, and other servers' diagnostics. */

import * as vscode from "vscode";
import type { Cell, CellEdits } from "./protocol";
import type { Server } from "./server";

const FORWARD_MILLISECONDS = 300;

/** Python and VS Code escape different characters in a URI. */
export const sameUri = (ours: vscode.Uri, theirs: string) => ours.toString() === vscode.Uri.parse(theirs).toString();

export const spanOf = ({ start, end }: vscode.Range) => ({
  start: { line: start.line, character: start.character },
  end: { line: end.line, character: end.character },
});

export function serveBuffers(server: Server): vscode.Disposable {
  server.onRequest("lspAgent/save", save);
  server.onRequest("lspAgent/editCells", editCells);

  const waiting = new Map<string, vscode.Uri>();
  const flush = () => {
    for (const uri of waiting.values()) void forwardDiagnostics(server, uri);
    waiting.clear();
  };
  const forwardSoon = (uris: readonly vscode.Uri[]) => {
    if (!waiting.size) setTimeout(flush, FORWARD_MILLISECONDS);
    for (const uri of uris) waiting.set(uri.toString(), uri);
  };
  server.started.event(() => forwardSoon(vscode.languages.getDiagnostics().map(([uri]) => uri)));
  return vscode.languages.onDidChangeDiagnostics(({ uris }) => forwardSoon(uris));
}

export async function forwardDiagnostics(server: Server, uri: vscode.Uri): Promise<void> {
  const isOpen = () => vscode.workspace.textDocuments.some((document) => document.uri.toString() === uri.toString());
  if (uri.scheme !== "file" || !(vscode.workspace.getWorkspaceFolder(uri) ?? isOpen())) return;
  const diagnostics = vscode.languages.getDiagnostics(uri).map(({ range, message, severity, source, code }) => ({
    range: spanOf(range),
    message,
    severity: severity + 1,
    source,
    code: typeof code === "object" ? (code as { value: unknown } | null)?.value : code,
  }));
  await server.tell("lspAgent/diagnostics", { uri: uri.toString(), diagnostics });
}

async function save({ uris }: { uris: string[] }): Promise<void> {
  const open = [...vscode.workspace.notebookDocuments, ...vscode.workspace.textDocuments];
  for (const document of open) {
    if (document.isDirty && uris.some((uri) => sameUri(document.uri, uri))) await document.save();
  }
}

async function editCells({ uri, edits }: CellEdits): Promise<void> {
  const notebook = vscode.workspace.notebookDocuments.find((each) => sameUri(each.uri, uri));
  if (!notebook) return;
  const isCode = (cell: vscode.NotebookCell) => cell.kind === vscode.NotebookCellKind.Code;
  const languages = notebook
    .getCells()
    .filter(isCode)
    .map((cell) => cell.document.languageId);
  const codeLanguage = languages.find((language) => language !== "raw") ?? "python";

  const cellOf = ({ kind, source, id, was }: Cell) => {
    const cellKind = kind === "markdown" ? vscode.NotebookCellKind.Markup : vscode.NotebookCellKind.Code;
    const cell = new vscode.NotebookCellData(cellKind, source, kind === "code" ? codeLanguage : kind);
    if (typeof was === "number") {
      const { outputs, metadata, executionSummary, document } = notebook.cellAt(was);
      Object.assign(cell, { outputs: [...outputs], metadata, executionSummary, languageId: document.languageId });
    } else if (id) {
      cell.metadata = { id, metadata: {} };
    }
    return cell;
  };
  const edit = new vscode.WorkspaceEdit();
  const replacements = edits.map(({ start, end, cells }) =>
    vscode.NotebookEdit.replaceCells(new vscode.NotebookRange(start, end), cells.map(cellOf)),
  );
  edit.set(notebook.uri, replacements);
  await vscode.workspace.applyEdit(edit);
}
