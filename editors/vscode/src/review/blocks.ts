/** Decides how each change is drawn: as new words within its line, or as rows under the old lines. */

import type { Change, Line } from "../protocol";
import type { PlacedHunk } from "./proposals";

/** Changes with no more unchanged lines than this between them share one box of rows. */
const LARGEST_GAP = 2;
/** What a laptop shows of a line, between Explorer and the chat. */
const COLUMNS_IN_VIEW = 64;
const MOST_NEW_CHARACTERS = 30;

/** Neighbouring changes of one hunk. They cover the file's lines from `start` up to, but not including, `end`. */
export interface Block {
  of: PlacedHunk;
  changes: Change[];
  start: number;
  end: number;
  hasRows: boolean;
}

export const textOf = (line: Line) => line.map(([text]) => text).join("");
const keptOf = (line: Line) => textOf(line.filter(([, changed]) => !changed));

export function blocksOf(hunks: PlacedHunk[]): Block[] {
  const blocks = hunks.flatMap(grouped);
  for (const block of blocks) {
    // Two proposals' words in one line would read as a text that neither makes.
    const isShared = blocks.some(
      (other) => other.of.proposal !== block.of.proposal && other.start < block.end && block.start < other.end,
    );
    const adding = block.changes.filter((change) => change.new.length);
    const needsRoom = isShared || block.of.hunk.conflict || !adding.every(isSmallRewording);
    block.hasRows = adding.length > 0 && needsRoom;
  }
  return blocks;
}

function grouped(of: PlacedHunk): Block[] {
  const blocks: Block[] = [];
  for (const change of of.hunk.changes) {
    const last = blocks.at(-1);
    const end = change.line + change.old.length;
    if (last && (of.hunk.conflict || change.line - last.end <= LARGEST_GAP)) {
      last.changes.push(change);
      last.end = end;
    } else {
      blocks.push({ of, changes: [change], start: change.line, end, hasRows: false });
    }
  }
  return blocks;
}

function isSmallRewording(change: Change): boolean {
  if (change.old.length !== change.new.length) return false;
  return change.old.every((old, at) => {
    const line = change.new[at] ?? [];
    if (!keptOf(old).trim() || keptOf(old) !== keptOf(line)) return false;
    const added = textOf(line).length - keptOf(line).length;
    const removed = textOf(old).length - keptOf(old).length;
    const throughLastChange = textOf(line.slice(0, line.findLastIndex(([, changed]) => changed) + 1));
    const column = throughLastChange.replaceAll("\t", "    ").length + removed;
    return added <= MOST_NEW_CHARACTERS && column <= COLUMNS_IN_VIEW;
  });
}
