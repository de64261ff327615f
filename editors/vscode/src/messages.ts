/** What the extension and its chat panel say to each other. */

import type { AgentEvent, Attachment, Completion, Proposal, Question, Status } from "./protocol";

export interface Problem {
  text: string;
  remedy: { title: string; command: string };
}

/** The conversation so far is a list of these, which a panel that opens later is sent again. */
export type Entry =
  | { kind: "said"; task: string; text: string; attached: string[] }
  | { kind: "event"; task: string; event: AgentEvent; aside: boolean }
  | { kind: "question"; id: number; question: Question }
  | { kind: "answered"; id: number; answer: string | null };

export type ToPanel =
  | Entry
  | { kind: "reset"; entries: Entry[] }
  | { kind: "status"; status?: Status; problem?: Problem }
  | { kind: "busy"; busy: boolean }
  | { kind: "context"; label: string }
  | { kind: "proposals"; proposals: Proposal[] }
  | { kind: "completions"; text: string; items: Completion[] }
  | { kind: "refused"; reason: string; draft: Draft }
  | { kind: "focus" };

export interface Draft {
  text: string;
  attachments: Attachment[];
  withContext: boolean;
}

export type FromPanel =
  | { kind: "ready" }
  | { kind: "send"; draft: Draft }
  | { kind: "stop"; task?: string }
  | { kind: "complete"; text: string }
  | { kind: "answer"; id: number; answer: string }
  | { kind: "continue"; conversation: string }
  | { kind: "command"; name: string; target?: Target };

/** What a review command acts on, where that is not the cursor's place. */
export interface Target {
  proposal: string;
  file?: string;
}
