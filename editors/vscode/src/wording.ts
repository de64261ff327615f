/** Words that the extension and its panel share. */

import type { Check, Diagnostic, Proposal } from "./protocol";

export const countOf = (count: number, noun: string) => `${count} ${noun}${count === 1 ? "" : "s"}`;

export const verdictOf = (proposal: Proposal) => proposal.verdict + (proposal.stale ? " (stale)" : "");

export function verdictIcon({ stale, check }: Proposal): string {
  return stale ? "sync" : { clean: "pass-filled", problems: "error", unchecked: "question" }[check.state];
}

/** One thing that a verdict reports. It leads to a line of the proposed text, to a test's output, or nowhere. */
export interface Finding {
  icon: "error" | "warning" | "info";
  subject: string;
  message: string;
  place?: { path: string; line: number };
  output?: string;
}

export function findingsOf({ added, advice = [], tests, unchecked }: Check): Finding[] {
  const atLine = (icon: Finding["icon"], { path, line, message }: Diagnostic): Finding => ({
    icon,
    subject: `${path}:${line}`,
    message,
    place: { path, line },
  });
  return [
    ...added.map((problem) => atLine("error", problem)),
    ...(tests?.broken ?? []).map(({ id, message }): Finding => ({
      icon: "error",
      subject: id,
      message,
      output: message,
    })),
    ...advice.map((problem) => atLine("warning", problem)),
    ...unchecked.map((message): Finding => ({ icon: "info", subject: "Not checked", message })),
  ];
}
