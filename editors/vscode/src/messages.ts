/** What the extension and its chat panel say to each other. */

import type { AgentEvent, Answer, Attachment, Completion, Proposal, Question, Status } from "./protocol";
import type { Remedy } from "./remedies";

export interface Problem {
  text: string;
  remedy: Remedy;
}

/** Whose a task is: this conversation's, a code action's, or that of a conversation that the user has left. */
export type Standing = "own" | "action" | "left";

/** What this conversation is doing, which decides what a typed message means. */
export type Activity = "idle" | "working" | "asking" | "askingInWords";

/** The conversation so far is a list of these, which a panel that opens later is sent again. `at` is a time. */
export type Entry =
  | { kind: "said"; task: string; text: string; attached: string[]; at: number }
  | { kind: "event"; task: string; event: AgentEvent; standing: Standing; at: number }
  | { kind: "question"; id: number; question: Question; isOwn: boolean }
  | { kind: "answered"; id: number };

export type ToPanel =
  | Entry
  | { kind: "reset"; entries: Entry[] }
  | { kind: "status"; status?: Status; problem?: Problem }
  | { kind: "activity"; activity: Activity }
  | { kind: "files"; paths: string[] }
  | { kind: "attach"; attachments: Attachment[] }
  | { kind: "context"; label: string }
  | { kind: "proposals"; proposals: Proposal[]; working: string[] }
  | { kind: "completions"; text: string; items: Completion[] }
  | { kind: "refused"; reason: string; draft: Draft }
  | { kind: "unsent"; unsent: Unsent }
  | { kind: "focus" };

/** What is in the message box. */
export interface Unsent {
  text: string;
  attachments: Attachment[];
}

export interface Draft extends Unsent {
  withContext: boolean;
}

export type FromPanel =
  | { kind: "ready" }
  | { kind: "send"; draft: Draft }
  | { kind: "keep"; unsent: Unsent }
  | { kind: "stop"; task?: string }
  | { kind: "complete"; text: string }
  | { kind: "answer"; id: number; answer: Answer }
  | { kind: "continue"; conversation: string }
  | { kind: "findFiles"; paths: string[] }
  | { kind: "openFile"; path: string; line?: number }
  | { kind: "openAddress"; address: string }
  | { kind: "pickFiles" }
  | { kind: "insert"; text: string }
  | { kind: "command"; name: string; target?: Target };

/** What a review command acts on, where that is not the cursor's place. */
export interface Target {
  proposal: string;
  file?: string;
  hunk?: string;
  /** An index into the verdict's findings. */
  finding?: number;
}
