/**
 * Accept and Reject for each file of the multi-file diff. Its own header is closed to extensions, so they are the title
 * buttons of an empty comment thread under the file's last change.
 */

import * as vscode from "vscode";
import { sideUri } from "./diffs";
import type { Proposals } from "./proposals";
import type { Hunk } from "./protocol";

/** In the proposed text. */
function lastChangedRow(hunks: Hunk[]): number {
  const changes = hunks.flatMap((hunk) => (hunk.conflict ? [] : hunk.changes));
  const growth = changes.reduce((sum, change) => sum + change.new.length - change.old.length, 0);
  const last = changes.at(-1);
  return last ? Math.max(0, last.line + last.old.length + growth - 1) : 0;
}

export function showDiffButtons(proposals: Proposals): vscode.Disposable {
  const controller = vscode.comments.createCommentController("lsp-agent", "lsp-agent");
  let threads = new Map<string, vscode.CommentThread>();

  const update = () => {
    const earlier = threads;
    threads = new Map();
    for (const pending of proposals.files) {
      const [uri, { hunks, name }] = [sideUri(pending, "after"), pending.file];
      if (pending.proposal.files.length === 1 && !earlier.has(uri.toString())) continue; // the tab's buttons will do
      const range = new vscode.Range(lastChangedRow(hunks), 0, lastChangedRow(hunks), 0);
      const thread = earlier.get(uri.toString()) ?? controller.createCommentThread(uri, range, []);
      earlier.delete(uri.toString());
      threads.set(uri.toString(), thread);
      Object.assign(thread, {
        range,
        label: `Accept or reject ${name}`,
        canReply: false,
        collapsibleState: vscode.CommentThreadCollapsibleState.Expanded,
      });
    }
    for (const thread of earlier.values()) thread.dispose();
  };
  return vscode.Disposable.from(controller, proposals.changed.event(update));
}
