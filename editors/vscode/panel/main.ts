/** The chat panel. It draws what the extension sends, and keeps nothing that could not be sent again. */

import "@vscode/codicons/dist/codicon.css";
import "./panel.css";
import "./feed.css";
import type { ToPanel } from "../src/messages";
import { proposalCard } from "./changes";
import { Composer } from "./composer";
import { button, command, element, icon, note, post, redraw } from "./dom";
import { lookAgain, showFiles } from "./links";
import { QuestionCard } from "./question";
import { Turn } from "./turn";

const welcome = element(
  "div",
  "welcome dim",
  icon("comment-discussion"),
  element("h2", "", "What should change?"),
  element("p", "", "Changes are checked before you see them, and applied once you accept them."),
  element(
    "p",
    "",
    element("code", "", "@"),
    " adds a file or symbol, and ",
    element("code", "", "/"),
    " lists commands.",
  ),
);
const feed = Object.assign(element("div", "feed"), { role: "log", ariaLabel: "Conversation" });
const scroller = element("main", "", feed, welcome);
const problem = Object.assign(element("div", "problem"), { role: "alert" });
const refusal = Object.assign(element("div", "problem"), { role: "alert" });
const proposals = element("div", "proposals");
const turns = new Map<string, Turn>();
const questions = new Map<number, QuestionCard>();
let follows = true;
const composer = new Composer(() => {
  follows = true;
  refusal.replaceChildren();
});

function turnOf(task: string, began = Date.now()): Turn {
  const turn = turns.get(task) ?? new Turn(task, began);
  if (!turns.has(task)) feed.append(turn.root);
  turns.set(task, turn);
  return turn;
}

function receive(message: ToPanel): void {
  switch (message.kind) {
    case "reset":
      turns.clear();
      questions.clear();
      feed.replaceChildren();
      follows = true;
      message.entries.forEach(receive);
      break;
    case "said":
      turnOf(message.task, message.at).say(message.text, message.attached);
      break;
    case "event":
      turnOf(message.task, message.at).hear(message.event, message.standing);
      if (message.event.type === "started" && message.event.prompt) composer.recall.add(message.event.prompt);
      if (message.event.type === "result") {
        turns.delete(message.task); // a restarted server uses its id again
        lookAgain();
      }
      break;
    case "question": {
      const card = new QuestionCard(message.id, message.question, message.isOwn);
      questions.set(message.id, card);
      turnOf(message.question.task).add(card.root);
      break;
    }
    case "answered":
      questions.get(message.id)?.close();
      break;
    case "status":
      composer.setStatus(message.status);
      problem.replaceChildren();
      refusal.replaceChildren();
      if (message.problem) {
        const { text, remedy } = message.problem;
        problem.append(note("warning", text), button("primary", command(remedy.command), remedy.title));
        if (remedy.command !== "restart") problem.append(button("secondary", command("restart"), "Try Again"));
      }
      break;
    case "proposals": {
      const cards = message.proposals.map((proposal) => proposalCard(proposal, message.working.includes(proposal.id)));
      redraw(proposals, cards);
      break;
    }
    case "refused":
      if (!problem.textContent.includes(message.reason)) refusal.replaceChildren(note("error", message.reason));
      composer.restore(message.draft);
      break;
    case "unsent":
      composer.restore(message.unsent);
      break;
    case "activity":
      composer.setActivity(message.activity);
      break;
    case "files":
      showFiles(message.paths);
      break;
    case "attach":
      composer.attach(message.attachments);
      break;
    case "context":
      composer.setContext(message.label);
      break;
    case "completions":
      composer.completions.offer(message.text, message.items);
      break;
    case "focus":
      composer.input.focus();
  }
}

// The feed follows its end until the user scrolls up.
let lastTop = 0;
scroller.onscroll = () => {
  const { scrollTop, scrollHeight, clientHeight } = scroller;
  follows = scrollHeight - scrollTop - clientHeight < 24 || (follows && scrollTop >= lastTop);
  lastTop = scrollTop;
};
const observer = new ResizeObserver(() => {
  if (follows) scroller.scrollTop = scroller.scrollHeight;
});
observer.observe(feed);
observer.observe(scroller);

setInterval(() => turns.forEach((turn) => turn.tick()), 1000);
document.addEventListener("keydown", ({ key, defaultPrevented, isComposing }) => {
  if (key === "Escape" && !defaultPrevented && !isComposing) post({ kind: "stop" });
});

document.body.append(scroller, problem, refusal, proposals, composer.root);
window.addEventListener("message", ({ data }: MessageEvent<ToPanel>) => receive(data));
post({ kind: "ready" });
