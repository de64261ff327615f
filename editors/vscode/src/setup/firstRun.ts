/** The questions of a first run: a model, its key, and trust. The server says what to ask, and saves the answers. */

import * as vscode from "vscode";
import { notify } from "../notify";
import type { Server } from "../server";
import { changeSetting } from "../settings";

interface Provider {
  name: string;
  description: string;
  needs_id: boolean;
  needs_address: boolean;
  packages: string[];
}

interface Steps {
  providers: Provider[];
  key: { provider: string; address: string; variable: string; state: "set" | "missing" | "optional" } | null;
  root: string;
  trusted: boolean;
  trust_question: string;
}

const KEY_HINTS = {
  set: "Leave it empty to keep the one that is set.",
  missing: "It is kept in VS Code's secret storage.",
  optional: "Leave it empty if the server needs none.",
};

/** Saves any answers, and returns what is left to ask. */
export function stepsAfter(server: Server, answers: object = {}): Promise<Steps> {
  return server.request<Steps>("lspAgent/setUp", { uri: server.place().uri, ...answers });
}

export async function setUpModel(server: Server, secrets: vscode.SecretStorage): Promise<void> {
  const steps = await chooseModel(server);
  if (steps?.key) {
    const { address, variable, state } = steps.key;
    const title = `The API key for ${address}`;
    const key = await vscode.window.showInputBox({
      title,
      prompt: KEY_HINTS[state],
      password: true,
      ignoreFocusOut: true,
    });
    if (key?.trim()) {
      await secrets.store(variable, key.trim()); // which restarts the server
      return;
    }
  }
  await server.refreshStatus();
}

export async function trustProject(server: Server): Promise<void> {
  if (!vscode.workspace.workspaceFolders?.length) throw new Error("Open a project's folder first.");
  const { root, trusted, trust_question } = await stepsAfter(server);
  const options = { modal: true, detail: trust_question };
  if (trusted) void notify("info", `${root} is trusted already.`);
  else if (await vscode.window.showInformationMessage("Let lsp-agent run this project's code?", options, "Trust"))
    await stepsAfter(server, { trust: trust_question });
  await server.refreshStatus();
}

async function chooseModel(server: Server): Promise<Steps | undefined> {
  const items = (await stepsAfter(server)).providers.map((provider) => ({
    label: provider.name,
    description: provider.description,
    detail: provider.packages.length ? `Installs ${provider.packages.join(", ")}` : undefined,
    provider,
  }));
  const options = { title: "Which provider should do the work?", matchOnDescription: true, ignoreFocusOut: true };
  const provider = (await vscode.window.showQuickPick(items, options))?.provider;
  if (!provider) return undefined;
  const answers: { model: string; base_url?: string } = { model: provider.name };
  if (provider.needs_address) {
    answers.base_url = await required("Its address", /^https?:\/\/./, "Such as http://localhost:8080/v1");
    if (!answers.base_url) return undefined;
  }
  if (provider.needs_id) {
    const id = await required("The model's id", /./, `As ${provider.name} names it`);
    if (!id) return undefined;
    answers.model += `/${id}`;
  }
  // These would come before the choice, which is saved in config.toml for the terminal too.
  await changeSetting("model", "");
  await changeSetting("baseUrl", "");
  await server.configure();
  if (!provider.packages.length) return stepsAfter(server, answers);
  const title = `lsp-agent: Installing ${provider.packages.join(", ")}`;
  const location = vscode.ProgressLocation.Notification;
  return vscode.window.withProgress({ location, title }, () => stepsAfter(server, answers));
}

async function required(title: string, pattern: RegExp, prompt: string): Promise<string | undefined> {
  const validateInput = (text: string) => (pattern.test(text.trim()) ? undefined : prompt);
  return (await vscode.window.showInputBox({ title, prompt, validateInput, ignoreFocusOut: true }))?.trim();
}
