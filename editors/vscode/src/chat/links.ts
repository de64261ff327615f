/** Follows the chat's links, to files and to web pages. */

import * as vscode from "vscode";
import { findFile, openPath } from "../paths";
import { compare } from "../review/diffs";
import type { Proposals } from "../review/proposals";
import type { Server } from "../server";

export class Links {
  constructor(
    private readonly server: Server,
    private readonly proposals: Proposals,
  ) {}

  /** Those of the paths that name a file, also one that is only proposed. */
  async existing(paths: string[]): Promise<string[]> {
    const root = this.server.status?.root;
    const found = await Promise.all(paths.map(async (path) => this.proposed(path) ?? (await findFile(path, root))));
    return paths.filter((_, at) => found[at]);
  }

  /** The model numbers the lines of a changed file as its proposal has them, so those open in the diff. */
  async openFile(path: string, line: number | undefined): Promise<void> {
    const pending = this.proposed(path);
    if (pending && (line || pending.file.kind === "create")) await compare(pending, line && line - 1);
    else await openPath(path, line, this.server.status?.root);
  }

  /** In a remote window, VS Code forwards the port of a loopback address that it opens. */
  async openAddress(address: string): Promise<void> {
    // A published page is served only while some lsp-agent does that. The server knows which addresses are its own.
    if (new URL(address).hostname === "127.0.0.1") await this.server.request("lspAgent/servePage", { address });
    await vscode.env.openExternal(vscode.Uri.parse(address, true));
  }

  private proposed(path: string) {
    return this.proposals.files.find(({ file }) => file.name === path.replace(/^\.\//, ""));
  }
}
