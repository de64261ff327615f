/** Words that the extension and its panel share. */

import type { Answer, Check, Choice, Diagnostic, Proposal, Question } from "./protocol";

export const countOf = (count: number, noun: string) => `${count} ${noun}${count === 1 ? "" : "s"}`;

export const verdictOf = (proposal: Proposal) => proposal.verdict + (proposal.stale ? " (stale)" : "");

export function verdictIcon({ stale, check }: Proposal): string {
  if (stale || check.gaps.some(({ kind }) => kind === "tests-pending")) return "sync";
  return { clean: "pass-filled", problems: "error", unchecked: "question" }[check.state];
}

/** One thing that a verdict reports. It leads to a line of the proposed text, to a test's output, or nowhere. */
export interface Finding {
  icon: "error" | "warning" | "info";
  subject: string;
  message: string;
  place?: { path: string; line: number };
  output?: string;
}

export function findingsOf({ added, advice, tests, gaps }: Check): Finding[] {
  const atLine = (icon: Finding["icon"], { path, line, message }: Diagnostic): Finding => ({
    icon,
    subject: `${path}:${line}`,
    message,
    place: { path, line },
  });
  const broken = (tests?.broken ?? []).map(({ id, message, path, line }): Finding => {
    return { icon: "error", subject: id, message, output: message, place: path ? { path, line } : undefined };
  });
  const unchecked = gaps
    .filter(({ kind }) => kind !== "tests-pending")
    .map(({ path, message }): Finding => ({
      icon: "info",
      subject: "Not checked",
      message: path ? `${path}: ${message}` : message,
    }));
  return [
    ...added.map((problem) => atLine("error", problem)),
    ...broken,
    ...advice.map((problem) => atLine("warning", problem)),
    ...unchecked,
  ];
}

/** A permission's narrowest yes is Allow, and its no is Deny. */
export function labelOf({ kind, choices }: Question, choice: Choice): string {
  if (kind !== "permission") return choice.label;
  if (choice === choices[0]) return "Allow";
  return choice.kind === "no" ? "Deny" : choice.label;
}

/** The reply that typed words make: themselves, or a no with their reason. Some questions take neither. */
export function answerInWords({ free_text, choices }: Question, text: string): Answer | undefined {
  if (free_text) return { choices: [], text };
  const no = choices.find(({ kind }) => kind === "no");
  return no && { choices: [no.id], text };
}
