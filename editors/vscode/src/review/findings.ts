/** Lists what a verdict found, and goes to each error's line or each broken test's output. */

import * as vscode from "vscode";
import { openPath } from "../paths";
import type { Proposal } from "../protocol";
import { type Finding, findingsOf, verdictOf } from "../wording";
import { compare } from "./diffs";

const SCHEME = "lsp-agent-output";

/** The output is in the URI, so that its tab can be restored. */
export function serveOutputs(): vscode.Disposable {
  return vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
    provideTextDocumentContent: (uri) => uri.query,
  });
}

export async function pickFinding(proposal: Proposal, root: string | undefined): Promise<void> {
  const items = findingsOf(proposal.check).map((finding) => ({
    label: `$(${finding.icon}) ${finding.subject}`,
    detail: finding.message.split("\n")[0],
    finding,
  }));
  const chosen = await vscode.window.showQuickPick(items, { placeHolder: verdictOf(proposal), matchOnDetail: true });
  if (chosen) await openFinding(proposal, chosen.finding, root);
}

export async function openFinding(proposal: Proposal, finding: Finding, root: string | undefined): Promise<void> {
  const { place, output, subject } = finding;
  if (place) {
    const file = proposal.files.find(({ name }) => name === place.path);
    if (file) await compare({ proposal, file }, place.line - 1);
    else await openPath(place.path, place.line, root);
  }
  if (output !== undefined) {
    const path = `${subject.split("/").at(-1) ?? ""} (output)`;
    const uri = vscode.Uri.from({ scheme: SCHEME, path, query: `${subject}\n\n${output}\n` });
    await vscode.commands.executeCommand("workbench.action.keepEditor"); // or the output would take the test's tab
    await vscode.window.showTextDocument(uri);
  }
}
