/** A pending proposal, above the input: its verdict, its files, and the buttons that settle it. */

import type { Proposal, ProposedFile } from "../src/protocol";
import { button, command, countOf, element, icon, iconButton, note } from "./dom";

const VERDICT_ICONS = { clean: "pass-filled", problems: "error", unchecked: "question" };

export function proposalCard({ id, title, verdict, stale, check, files }: Proposal): HTMLElement {
  const target = { proposal: id };
  const mark = icon(stale ? "sync" : VERDICT_ICONS[check.state]);
  const card = element(
    "section",
    "proposal",
    element(
      "header",
      "",
      Object.assign(element("span", "title", title), { title }),
      iconButton("diff-multiple", `Review ${countOf(files.length, "file")}`, command("review", target)),
    ),
    element("div", "verdict", mark, verdict + (stale ? " (stale)" : "")),
    element(
      "div",
      "findings",
      ...check.added.map(({ path, line, message }) => note("error", `${path}:${line}: ${message}`)),
      ...check.unchecked.map((reason) => note("info", reason)),
    ),
    element("div", "files", ...files.map((file) => fileRow(id, file))),
    element(
      "div",
      "buttons",
      button("primary", command("acceptAll", target), "Accept all"),
      button("secondary", command("rejectAll", target), "Reject all"),
    ),
  );
  return Object.assign(card, { id: `${id} ${title}`, ariaLabel: `Proposal: ${title}` });
}

function fileRow(proposal: string, { uri, name, kind, hunks }: ProposedFile): HTMLElement {
  const target = { proposal, file: uri };
  const lines = (side: "old" | "new") => hunks.flatMap((hunk) => hunk.changes.flatMap((change) => change[side])).length;
  const conflicts = hunks.filter((hunk) => hunk.conflict).length;
  const mark = icon({ edit: "file", create: "new-file", delete: "trash" }[kind]);
  return element(
    "div",
    "file",
    button("flat name", command("openFile", target), mark, element("span", "title", name)),
    ...(conflicts ? [element("span", "warning", countOf(conflicts, "conflict"))] : []),
    element("span", "added", `+${lines("new")}`),
    element("span", "removed", `−${lines("old")}`),
    iconButton("check", `Accept ${name}`, command("acceptFile", target)),
    iconButton("discard", `Reject ${name}`, command("rejectFile", target)),
  );
}
