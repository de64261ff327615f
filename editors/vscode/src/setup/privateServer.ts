/** The server that the extension installs for itself, from the wheel and the lock file that it carries. */

import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync } from "node:fs";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import * as vscode from "vscode";
import { installerCommand } from "./findInstaller";

/** build.mjs fills these in. The build's name changes with the wheel and the lock file. */
declare const SERVER_BUILD: string, SERVER_WHEEL: string;

const [SCRIPTS, ENDING] = process.platform === "win32" ? ["Scripts", ".exe"] : ["bin", ""];
const LINES_OF_REASON = 4;

/** install_server.py describes the folders. */
export class PrivateServer {
  readonly version: string;
  private readonly home: string;
  private installing?: Promise<void>;

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly log: vscode.LogOutputChannel,
  ) {
    this.version = (context.extension.packageJSON as { version: string }).version;
    this.home = join(context.globalStorageUri.fsPath, "server");
    this.offerToTerminals();
  }

  /** This build's program, or else an earlier one's, if the user has ever installed one. */
  get program(): string | undefined {
    if (this.isCurrent) return join(this.home, SERVER_BUILD, SCRIPTS, `lsp-agent${ENDING}`);
    const earlier = join(this.home, "bin", `lsp-agent${ENDING}`);
    return existsSync(earlier) ? earlier : undefined;
  }

  /** Whether this build is installed, and its Python is still there. */
  get isCurrent(): boolean {
    const environment = join(this.home, SERVER_BUILD);
    return existsSync(join(environment, "ready")) && existsSync(join(environment, SCRIPTS, `python${ENDING}`));
  }

  /** Installs this build, with progress. It throws `CancellationError` if the user stops it. */
  install(): Promise<void> {
    const title = `lsp-agent: ${this.program ? "Updating" : "Installing"} the server`;
    const options = { location: vscode.ProgressLocation.Notification, title, cancellable: true };
    const shown = () => vscode.window.withProgress(options, (progress, token) => this.run(progress, token));
    return (this.installing ??= Promise.resolve(shown()).finally(() => (this.installing = undefined)));
  }

  private async run(progress: vscode.Progress<{ message: string }>, token: vscode.CancellationToken): Promise<void> {
    const carried = (name: string) => this.context.asAbsolutePath(join("dist", "server", name));
    const [program, ...args] = await installerCommand(carried("install_server.py"));
    args.push("--home", this.home, "--build", SERVER_BUILD);
    args.push("--source", carried(SERVER_WHEEL), "--lock", carried("requirements.lock"));
    this.log.info([program, ...args].join(" "));
    mkdirSync(this.home, { recursive: true });
    // Not in the workspace, whose settings could name another package index.
    const child = spawn(program, args, { cwd: this.home, windowsHide: true });
    const lines: string[] = [];
    for (const input of [child.stdout, child.stderr]) {
      createInterface({ input }).on("line", (line) => {
        if (!line.trim()) return;
        lines.push(line.trim());
        this.log.info(line);
        progress.report({ message: line.slice(0, 80).replaceAll("](", "] (") });
      });
    }
    const cancelled = new Promise<never>((_, reject) => {
      token.onCancellationRequested(() => {
        child.stdin.end();
        reject(new vscode.CancellationError());
      });
    });
    const [status] = (await Promise.race([once(child, "close"), cancelled])) as [number | null];
    if (status !== 0) throw new Error(`The install failed: ${lines.slice(-LINES_OF_REASON).join(" ")}`);
    this.offerToTerminals();
  }

  /** Messages and the manual name commands such as `lsp-agent doctor`. */
  private offerToTerminals(): void {
    if (this.program) this.context.environmentVariableCollection.append("PATH", delimiter + join(this.home, "bin"));
  }
}
