/** A pending proposal, above the input: its verdict, its files, and the buttons that settle it. */

import type { Proposal, ProposedFile } from "../src/protocol";
import { countOf, type Finding, findingsOf, verdictIcon, verdictOf } from "../src/wording";
import { button, command, element, icon, iconButton, withCode } from "./dom";

const MOST_FINDINGS = 10;
const FILE_ICONS = { edit: "file", create: "new-file", delete: "trash" };
const FILE_LABELS = { edit: "", create: "new", delete: "deleted" };

/** While its conversation is `working`, a proposal can be read but not settled. */
export function proposalCard(proposal: Proposal, working: boolean): HTMLElement {
  const { id, title, check, files } = proposal;
  const target = { proposal: id };
  const buttons = working
    ? [element("span", "dim", "You can accept this once the turn ends.")]
    : [
        button("primary", command("acceptAll", target), "Accept all"),
        button("secondary", command("rejectAll", target), "Reject all"),
      ];
  const card = element(
    "section",
    "proposal",
    element(
      "header",
      "",
      Object.assign(element("span", "title", title), { title }),
      iconButton("diff-multiple", `Review ${countOf(files.length, "file")}`, command("review", target)),
    ),
    element("div", `verdict ${check.state}`, icon(verdictIcon(proposal)), verdictOf(proposal)),
    element("div", "findings", ...findingRows(id, findingsOf(check))),
    element("div", "files", ...files.flatMap((file) => [fileRow(id, file, working), ...notesOn(file)])),
    element("div", "buttons", ...buttons),
  );
  return Object.assign(card, { id: `${id} ${title}`, ariaLabel: `Proposal: ${title}` });
}

function findingRows(proposal: string, findings: Finding[]): HTMLElement[] {
  const rows = findings.slice(0, MOST_FINDINGS).map((finding, at) => findingRow(proposal, finding, at));
  if (findings.length > rows.length)
    rows.push(button("link", command("showVerdict", { proposal }), `List all ${findings.length}`));
  return rows;
}

function findingRow(
  proposal: string,
  { icon: kind, subject, message, place, output }: Finding,
  finding: number,
): HTMLElement {
  const leadsSomewhere = place ?? output !== undefined;
  const name = leadsSomewhere ? button("link", command("showVerdict", { proposal, finding }), subject) : "";
  const row = element(
    "div",
    `note ${kind}`,
    icon(kind),
    element("span", "", name, name && " ", ...withCode(message.split("\n")[0] ?? "")),
  );
  return Object.assign(row, { title: message });
}

const notesOn = ({ hunks }: ProposedFile) =>
  hunks.flatMap(({ note }) => (note ? element("div", "dim remark", note) : []));

function fileRow(proposal: string, { uri, name, kind, hunks }: ProposedFile, working: boolean): HTMLElement {
  const target = { proposal, file: uri };
  const lines = (side: "old" | "new") => hunks.flatMap((hunk) => hunk.changes.flatMap((change) => change[side])).length;
  const conflicts = hunks.filter((hunk) => hunk.conflict).length;
  // A long path loses its start, not the file's own name.
  const label = element("span", "title path", element("bdi", "", name));
  const row = element(
    "div",
    "file",
    Object.assign(button("flat name", command("openFile", target), icon(FILE_ICONS[kind]), label), { title: name }),
  );
  if (conflicts) row.append(element("span", "warning", countOf(conflicts, "conflict")));
  if (FILE_LABELS[kind]) row.append(element("span", "dim", FILE_LABELS[kind]));
  if (lines("new")) row.append(element("span", "added", `+${lines("new")}`));
  if (lines("old")) row.append(element("span", "removed", `−${lines("old")}`));
  if (!working) {
    row.append(
      iconButton("check", `Accept ${name}`, command("acceptFile", target)),
      iconButton("discard", `Reject ${name}`, command("rejectFile", target)),
    );
  }
  return row;
}
