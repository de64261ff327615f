/** Runs `lsp-agent --stdio`, and outlives each of its restarts. */

import { spawn } from "node:child_process";
import { once } from "node:events";
import { homedir } from "node:os";
import * as vscode from "vscode";
import * as lsp from "vscode-languageclient/node";
import { storedKeys } from "./keys";
import type { Problem } from "./messages";
import { notify, reasonOf } from "./notify";
import type { Status } from "./protocol";
import { OPEN_SETTINGS, REMEDIES } from "./remedies";
import { serverPath, serverSettings } from "./settings";

class Client extends lsp.LanguageClient {
  protected override fillInitializeParams(params: lsp.InitializeParams): void {
    super.fillInitializeParams(params);
    params.capabilities.experimental = { lspAgent: true };
  }
}

export class Server {
  readonly log = vscode.window.createOutputChannel("lsp-agent", { log: true });
  readonly started = new vscode.EventEmitter<void>();
  readonly stopped = new vscode.EventEmitter<void>();
  readonly statusChanged = new vscode.EventEmitter<void>();
  status?: Status;
  problem?: Problem;
  /** Where the user is, which picks the workspace folder that a request is about. */
  place: () => { uri?: string; conversation?: string } = () => ({});
  private client?: Client;
  private starting = Promise.resolve();
  private readonly handlers: ((client: Client) => void)[] = [];

  constructor(
    private readonly secrets: vscode.SecretStorage,
    private readonly middleware: lsp.Middleware,
  ) {}

  onNotification(method: string, handler: (params: never) => unknown): void {
    this.handlers.push((client) => client.onNotification(method, (params) => void handler(params as never)));
  }

  onRequest(method: string, handler: (params: never) => Promise<unknown>): void {
    this.handlers.push((client) =>
      client.onRequest(method, async (params) => (await handler(params as never)) ?? null),
    );
  }

  async request<T>(method: string, params: object): Promise<T> {
    await this.starting;
    if (this.client?.state === lsp.State.Starting) await this.client.start().catch(() => undefined); // after a crash
    if (!this.client?.isRunning()) throw new Error(this.problem?.text ?? "The server is restarting. Try again.");
    return this.client.sendRequest<T>(method, params);
  }

  /** The server shows the reason itself when a command fails. */
  async command(name: string, argument: object = {}): Promise<{ ok?: boolean; task?: string }> {
    return this.request("workspace/executeCommand", { command: `lspAgent.${name}`, arguments: [argument] });
  }

  async tell(method: string, params: object): Promise<void> {
    if (this.client?.isRunning()) await this.client.sendNotification(method, params);
  }

  restart(): Promise<void> {
    return (this.starting = this.starting.then(() => this.stop()).then(() => this.start()));
  }

  async stop(): Promise<void> {
    const client = this.client;
    this.client = undefined;
    await client?.dispose().catch((error: unknown) => this.log.warn(reasonOf(error)));
  }

  async configure(): Promise<void> {
    await this.starting;
    await this.tell("workspace/didChangeConfiguration", { settings: { lspAgent: serverSettings() } });
    await this.refreshStatus();
  }

  async refreshStatus(): Promise<void> {
    const status = await this.request<Status>("lspAgent/status", this.place()).catch(() => undefined);
    if (!status) return;
    const remedy = status.problem_kind ? REMEDIES[status.problem_kind][0] : OPEN_SETTINGS;
    this.status = status;
    this.problem = status.problem ? { text: status.problem, remedy } : undefined;
    this.statusChanged.fire();
  }

  private async start(): Promise<void> {
    try {
      const env = { ...process.env, ...(await storedKeys(this.secrets)) };
      const launch = async () => {
        // Not in the workspace, where a bare or relative name could find one of the workspace's programs.
        const child = spawn(serverPath(), ["--stdio"], { cwd: homedir(), env, windowsHide: true });
        await once(child, "spawn");
        return child;
      };
      // Launched here, since the library would report a missing program with several errors of its own.
      const ready = [await launch()];
      this.client = this.connect(async () => ready.pop() ?? launch());
      await this.client.start();
    } catch (error) {
      this.fail(error);
    }
  }

  private connect(launch: lsp.ServerOptions): Client {
    const client = new Client("lspAgent", "lsp-agent", launch, {
      documentSelector: [{ scheme: "file" }, { scheme: "vscode-notebook-cell" }],
      initializationOptions: serverSettings,
      outputChannel: this.log,
      revealOutputChannelOn: lsp.RevealOutputChannelOn.Never,
      middleware: this.middleware,
    });
    for (const register of this.handlers) register(client);
    client.onDidChangeState(({ newState }) => {
      if (newState === lsp.State.Running) {
        void client.start().then(() => {
          this.started.fire();
          return this.refreshStatus();
        });
      } else if (newState === lsp.State.Stopped) {
        this.status = undefined;
        this.problem = { text: "The server is not running.", remedy: { title: "Restart", command: "restart" } };
        this.stopped.fire();
        this.statusChanged.fire();
      }
    });
    return client;
  }

  private fail(error: unknown): void {
    const missing = (error as NodeJS.ErrnoException).code === "ENOENT";
    const { text, remedy } = (this.problem = {
      text: missing
        ? `${serverPath()} was not found. Run “pipx install .” in a clone of lsp-agent, or set the program's path.`
        : `${serverPath()} did not start: ${reasonOf(error)}`,
      remedy: { title: "Set Path", command: "openSettings" },
    });
    this.status = undefined;
    this.statusChanged.fire();
    void notify("error", text, remedy.title, "Try Again").then((chosen) => {
      if (chosen) vscode.commands.executeCommand(`lsp-agent.${chosen === remedy.title ? remedy.command : "restart"}`);
    });
  }
}
