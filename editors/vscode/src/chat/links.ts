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
    const { hostname, origin, pathname, search, hash } = new URL(address);
    let target = address;
    if (hostname === "127.0.0.1") {
      // It may be a published page, which needs its server running, and told where the browser will reach it.
      const forwarded = await external(`${origin}/`);
      await this.server.request("lspAgent/servePage", { address, forwarded });
      // code-server forwards every address of a port to that port's root.
      const losesPath = address !== `${origin}/` && (await external(address)) === forwarded;
      if (losesPath) target = forwarded.replace(/\/?$/, () => pathname + search + hash);
    }
    await vscode.env.openExternal(vscode.Uri.parse(target, true));
  }

  private proposed(path: string) {
    return this.proposals.files.find(({ file }) => file.name === path.replace(/^\.\//, ""));
  }
}

async function external(address: string): Promise<string> {
  return (await vscode.env.asExternalUri(vscode.Uri.parse(address, true))).toString(true);
}
