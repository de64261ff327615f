/** Runs `lsp-agent --stdio`, and outlives each of its restarts. */

import { spawn } from "node:child_process";
import { once } from "node:events";
import { homedir } from "node:os";
import * as vscode from "vscode";
import * as lsp from "vscode-languageclient/node";
import { storedKeys } from "./keys";
import type { Problem } from "./messages";
import { offer, reasonOf } from "./notify";
import type { Status } from "./protocol";
import { INSTALL, OPEN_SETTINGS, REMEDIES, SET_PATH, SHOW_LOG } from "./remedies";
import { serverPath, serverSettings, withHome } from "./settings";
import { PrivateServer } from "./setup/privateServer";

class Client extends lsp.LanguageClient {
  protected override fillInitializeParams(params: lsp.InitializeParams): void {
    super.fillInitializeParams(params);
    const lspAgent = { setUp: "“lsp-agent: Set Up Model…”", setKey: "“lsp-agent: Set API Key…”" };
    params.capabilities.experimental = { lspAgent };
  }
}

export class Server {
  readonly log = vscode.window.createOutputChannel("lsp-agent", { log: true });
  readonly started = new vscode.EventEmitter<void>();
  readonly stopped = new vscode.EventEmitter<void>();
  readonly statusChanged = new vscode.EventEmitter<void>();
  /** Fires with the name of each command that the server has carried out. */
  readonly succeeded = new vscode.EventEmitter<string>();
  readonly own: PrivateServer;
  status?: Status;
  problem?: Problem;
  /** Where the user is, which picks the workspace folder that a request is about. */
  place: () => { uri?: string; conversation?: string } = () => ({});
  private client?: Client;
  private starting = Promise.resolve();
  private hasTriedUpdate = false;
  private readonly handlers: ((client: Client) => void)[] = [];

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly middleware: lsp.Middleware,
  ) {
    this.own = new PrivateServer(context, this.log);
  }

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
    const params = { command: `lspAgent.${name}`, arguments: [argument] };
    const reply = await this.request<{ ok?: boolean; task?: string }>("workspace/executeCommand", params);
    if (reply.ok) this.succeeded.fire(name);
    return reply;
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
    const program = await this.chooseProgram();
    try {
      const env = { ...process.env, ...(await storedKeys(this.context.secrets)) };
      const launch = async () => {
        // Not in the workspace, where a bare or relative name could find one of the workspace's programs.
        const child = spawn(program, ["--stdio"], { cwd: homedir(), env, windowsHide: true });
        await once(child, "spawn");
        return child;
      };
      // Launched here, since the library would report a missing program with several errors of its own.
      const ready = [await launch()];
      this.client = this.connect(async () => ready.pop() ?? launch());
      await this.client.start();
      this.checkVersion(program);
    } catch (error) {
      this.fail(program, error);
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

  /** The setting comes first, then the extension's own server, which is brought up to date, and then PATH. */
  private async chooseProgram(): Promise<string> {
    if (serverPath()) return withHome(serverPath());
    if (this.own.program && !this.own.isCurrent && !this.hasTriedUpdate) {
      this.hasTriedUpdate = true;
      await this.own.install().catch((error: unknown) => {
        if (error instanceof vscode.CancellationError) return;
        offer("warning", `The server was not updated. ${reasonOf(error)}`, INSTALL, SHOW_LOG);
      });
    }
    return this.own.program ?? "lsp-agent";
  }

  private checkVersion(program: string): void {
    const found = this.client?.initializeResult?.serverInfo?.version ?? "0.1.0"; // which did not report it
    if (found === this.own.version) return;
    const text = `${program} is version ${found}, and this extension is for ${this.own.version}.`;
    offer("warning", `${text} Install the extension's own server, and use that?`, INSTALL, SET_PATH);
  }

  private fail(program: string, error: unknown): void {
    const isMissing = (error as NodeJS.ErrnoException).code === "ENOENT";
    const isFirstRun = isMissing && !serverPath();
    let text = isMissing ? `${program} was not found.` : `${program} did not start: ${reasonOf(error)}`;
    if (isFirstRun) text = "The server is not installed yet. The extension can install its own, with uv or Python.";
    const [remedy, other] = serverPath() ? [SET_PATH, INSTALL] : [INSTALL, SET_PATH];
    this.problem = { text, remedy };
    this.status = undefined;
    this.statusChanged.fire();
    offer(isFirstRun ? "info" : "error", text, remedy, other);
  }
}
