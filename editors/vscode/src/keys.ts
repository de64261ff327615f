/** API keys stay in VS Code's secret storage, and reach the server as its environment variables. */

import * as vscode from "vscode";

const PROVIDERS = {
  ANTHROPIC_API_KEY: "Anthropic",
  OPENAI_API_KEY: "OpenAI",
  GEMINI_API_KEY: "Gemini",
  OPENROUTER_API_KEY: "OpenRouter",
  DEEPSEEK_API_KEY: "DeepSeek",
  XAI_API_KEY: "xAI",
  GROQ_API_KEY: "Groq",
  MISTRAL_API_KEY: "Mistral",
  DASHSCOPE_API_KEY: "Qwen",
  QWEN_TOKEN_PLAN_API_KEY: "Qwen token plan",
  MOONSHOT_API_KEY: "Moonshot",
  AZURE_OPENAI_API_KEY: "Azure OpenAI",
  OLLAMA_API_KEY: "Ollama",
  LM_API_TOKEN: "LM Studio",
  VLLM_API_KEY: "vLLM",
  LSP_AGENT_API_KEY: "Any OpenAI-compatible server",
};
const ITEMS = Object.entries(PROVIDERS).map(([description, label]) => ({ label, description }));

export async function storedKeys(secrets: vscode.SecretStorage): Promise<Record<string, string>> {
  const keys: Record<string, string> = {};
  await Promise.all(
    Object.keys(PROVIDERS).map(async (variable) => {
      const key = await secrets.get(variable);
      if (key) keys[variable] = key;
    }),
  );
  return keys;
}

/** `inUse` is the variable of the key that the model takes, which is offered first. */
export async function setKey(secrets: vscode.SecretStorage, inUse?: string): Promise<void> {
  const items = ITEMS.toSorted((a, b) => Number(b.description === inUse) - Number(a.description === inUse));
  const provider = await vscode.window.showQuickPick(items, { placeHolder: "Whose key?", matchOnDescription: true });
  if (!provider) return;
  const prompt = `The key for ${provider.label}. Saving it restarts lsp-agent.`;
  const key = (await vscode.window.showInputBox({ prompt, password: true, ignoreFocusOut: true }))?.trim();
  if (key) await secrets.store(provider.description, key);
}

export async function removeKey(secrets: vscode.SecretStorage): Promise<void> {
  const keys = await storedKeys(secrets);
  const stored = ITEMS.filter((item) => item.description in keys);
  const placeHolder = stored.length ? "Remove which key?" : "No key is stored.";
  const provider = await vscode.window.showQuickPick(stored, { placeHolder });
  if (provider) await secrets.delete(provider.description);
}
