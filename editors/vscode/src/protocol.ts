/** The shapes in docs/reference/protocol.md, as far as this client reads them. */

export type Line = [text: string, changed: boolean][];

export interface Change {
  line: number;
  old: Line[];
  new: Line[];
}

export interface Hunk {
  id: string;
  line: number;
  end: number;
  conflict: boolean;
  changes: Change[];
  /** What it does that its lines do not show, such as to a binary file or a mode. */
  note: string;
}

export interface ProposedFile {
  uri: string;
  name: string;
  kind: "edit" | "create" | "delete";
  version: number | null;
  hunks: Hunk[];
}

export interface Diagnostic {
  path: string;
  line: number;
  message: string;
}

export interface Check {
  state: "clean" | "problems" | "unchecked";
  added: Diagnostic[];
  advice: Diagnostic[];
  tests: { broken: { id: string; message: string; path: string; line: number }[] } | null;
  gaps: { kind: string; path: string; message: string }[];
}

export interface Proposal {
  id: string;
  title: string;
  verdict: string;
  stale: boolean;
  check: Check;
  files: ProposedFile[];
}

export interface Usage {
  input_tokens: number;
  output_tokens: number;
  cost: number | null;
}

export interface Todo {
  content: string;
  status: "pending" | "in_progress" | "completed";
}

export type ErrorKind =
  | "no_model"
  | "no_key"
  | "bad_key"
  | "unknown_model"
  | "rate_limit"
  | "quota"
  | "overflow"
  | "network"
  | "stalled"
  | "server"
  | "declined"
  | "bad_reply"
  | "bad_request";

export interface Result {
  type: "result";
  status: "done" | "failed" | "cancelled" | "waiting";
  text: string;
  conversation: string;
  proposal?: { id: string; title: string; applied: boolean; hunks: { path: string }[]; check: Check } | null;
  outcome?: string;
  usage?: Usage;
  weakened_tests?: string[];
  error_kind?: ErrorKind | null;
  unsent?: string[];
}

export interface ToolStarted {
  type: "tool_started";
  call: string;
  tool: string;
  subject: string;
}

export interface ToolFinished extends Omit<ToolStarted, "type"> {
  type: "tool_finished";
  failed: boolean;
  output: string;
  diff: string;
  exit_status: number | null;
}

export type AgentEvent =
  | { type: "started"; conversation: string; title: string; prompt: string; attachments: { name: string }[] }
  | { type: "answered"; question: string; answer: string; detail: string }
  | { type: "redraw"; conversation: string }
  | { type: "text" | "reasoning" | "retrying" | "notice" | "steered"; text: string }
  | { type: "progress"; text: string; done: number; total: number | null; waited?: number }
  | ToolStarted
  | { type: "tool_output"; call: string; text: string }
  | ToolFinished
  | { type: "usage"; total: Usage }
  | { type: "todos"; items: Todo[] }
  | { type: "checked"; check: Check }
  | { type: "fixes"; errors: { path: string; line: number; message: string; outcome: string }[] }
  | Result;

export interface Choice {
  id: string;
  label: string;
  kind: "yes" | "task" | "conversation" | "always" | "no" | "other";
  description: string;
}

export interface Question {
  task: string;
  text: string;
  kind: "permission" | "trust" | "plan" | "review" | "choice";
  choices: Choice[];
  /** The command, file or address that a permission is for. */
  subject: string;
  tool: string;
  /** Why it asks. With the tool and the subject, it says all that `text` does. */
  reason: string;
  proposal: { diff: string } | null;
  detail: string;
  multiple: boolean;
  free_text: boolean;
}

/** The reply to a question: the ids of the chosen options, and a no's reason or the user's own words. */
export interface Answer {
  choices: string[];
  text?: string;
}

export interface Status {
  root: string;
  model: string | null;
  mode: string;
  trusted: boolean;
  problem: string | null;
  problem_kind: ErrorKind | null;
  context_used: number;
  context_window: number;
  bell_after: number;
}

export interface Completion {
  replaces: string;
  text: string;
  detail: string;
}

export interface Attachment {
  name: string;
  data?: string;
  uri?: string;
}

export interface Cell {
  kind: string;
  source: string;
  id?: string | null;
  was?: number | null;
}

export interface CellEdits {
  uri: string;
  edits: { start: number; end: number; cells: Cell[] }[];
}
