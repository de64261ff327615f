/** Underlines what the server's checkers find in the Python files in view, where no other extension does. */

import * as vscode from "vscode";
import { reasonOf } from "./notify";
import type { Server } from "./server";

const PAUSE_MS = 400;
const PYTHON_EXTENSIONS = [
  "anysphere.cursorpyright",
  "astral-sh.ty",
  "detachhead.basedpyright",
  "meta.pyrefly",
  "ms-pyright.pyright",
  "ms-python.mypy-type-checker",
  "ms-python.vscode-pylance",
];

interface Found {
  line: number;
  character: number;
  message: string;
  source: string;
  code: string;
}

export function showPythonErrors(server: Server): vscode.Disposable {
  const collection = vscode.languages.createDiagnosticCollection("lsp-agent errors");
  let timer: NodeJS.Timeout | undefined;
  let checking = Promise.resolve();
  let isQueued = false;

  async function check(): Promise<void> {
    isQueued = false;
    if (!isWanted()) {
      collection.clear();
      return;
    }
    for (const document of new Set(
      vscode.window.visibleTextEditors.map((editor) => editor.document).filter(isPython),
    )) {
      const { uri, version } = document;
      const found = await server.request<Found[]>("lspAgent/errors", { uri: uri.toString() });
      if (document.version !== version || document.isClosed) continue;
      collection.set(
        uri,
        found.map((error) => diagnosticOf(error, document)),
      );
    }
  }

  /** One check runs at a time, once the typing has paused. */
  function checkSoon(): void {
    clearTimeout(timer);
    timer = setTimeout(() => {
      if (isQueued) return;
      isQueued = true;
      checking = checking.then(check).catch((error: unknown) => server.log.warn(reasonOf(error)));
    }, PAUSE_MS);
  }

  return vscode.Disposable.from(
    collection,
    server.started.event(checkSoon),
    vscode.extensions.onDidChange(checkSoon),
    vscode.window.onDidChangeVisibleTextEditors(checkSoon),
    vscode.workspace.onDidChangeConfiguration(checkSoon),
    vscode.workspace.onDidChangeTextDocument(({ document }) => {
      if (isPython(document)) checkSoon();
    }),
    vscode.workspace.onDidCloseTextDocument(({ uri }) => collection.delete(uri)),
  );
}

const isWanted = () =>
  vscode.workspace.getConfiguration("lspAgent").get("showPythonErrors") &&
  !PYTHON_EXTENSIONS.some((id) => vscode.extensions.getExtension(id));

const isPython = ({ uri, languageId }: vscode.TextDocument) =>
  languageId === "python" && uri.scheme === "file" && vscode.workspace.getWorkspaceFolder(uri) !== undefined;

/** The checkers say where an error starts, and it is underlined to the end of that name. */
function diagnosticOf({ line, character, message, source, code }: Found, document: vscode.TextDocument) {
  const start = document.validatePosition(new vscode.Position(line, character));
  const end = document.getWordRangeAtPosition(start, /[\p{L}\p{N}_.]+/u)?.end ?? document.lineAt(start).range.end;
  return Object.assign(new vscode.Diagnostic(new vscode.Range(start, end), message), { source, code });
}
