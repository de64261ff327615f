/** A question, in its place in the feed. It never takes focus, so no keystroke meant for elsewhere answers it. */

import type { Answer, Choice, Question } from "../src/protocol";
import { answerInWords, labelOf } from "../src/wording";
import { button, element, icon, iconButton, post, withCode } from "./dom";
import { diff, markdown } from "./markdown";

export class QuestionCard {
  readonly root = Object.assign(element("section", "question"), { role: "group", ariaLabel: "Question" });

  /** The message box answers this conversation's questions. Another task's question needs a box of its own. */
  constructor(
    private readonly id: number,
    private readonly question: Question,
    isOwn: boolean,
  ) {
    const { text, detail, proposal, multiple, kind, tool, subject, reason } = question;
    if (detail) this.root.append(markdown(detail));
    if (reason) {
      this.root.append(
        element("strong", "", `Allow ${tool}?`),
        element("pre", "output", subject),
        element("div", "asked dim", ...withCode(reason)),
      );
    } else {
      const [first = "", ...rest] = text.split(/(?=\n)/);
      this.root.append(element("div", "asked", element("strong", "", first), ...rest));
    }
    if (proposal) this.root.append(diff(proposal.diff));

    if (multiple) this.addCheckboxes();
    else if (kind === "permission") this.addAllowAndDeny();
    else this.addButtons();
    if (!isOwn && answerInWords(question, "") !== undefined) this.addInput();
  }

  /** The turn's `answered` event then draws what was said, as it does in a conversation that is reloaded. */
  close(): void {
    this.root.remove();
  }

  private answer(answer: Answer | undefined): void {
    if (answer) post({ kind: "answer", id: this.id, answer });
  }

  private choiceButton(className: string, choice: Choice): HTMLButtonElement {
    return button(className, () => this.answer({ choices: [choice.id] }), labelOf(this.question, choice));
  }

  /** A row that says what the choice means. */
  private describedButton(choice: Choice): HTMLButtonElement {
    const row = this.choiceButton("choice", choice);
    if (choice.description) row.append(element("span", "dim", ...withCode(choice.description)));
    return row;
  }

  private addButtons(): void {
    const { choices } = this.question;
    if (choices.some(({ description }) => description)) {
      this.root.append(element("div", "choices", ...choices.map((choice) => this.describedButton(choice))));
    } else {
      const buttons = choices.map((choice, at) => this.choiceButton(at ? "secondary" : "primary", choice));
      this.root.append(element("div", "buttons", ...buttons));
    }
  }

  /** The narrowest yes is first and the no is last. Those between allow more, and wait in a menu. */
  private addAllowAndDeny(): void {
    const [allow, ...wider] = this.question.choices;
    const deny = wider.pop();
    if (!allow || !deny) return;
    const menu = element("div", "choices", ...wider.map((choice) => this.describedButton(choice)));
    const more = iconButton("chevron-down", "More choices", () => {
      menu.hidden = !menu.hidden;
      more.ariaExpanded = String(!menu.hidden);
    });
    Object.assign(more, { className: "primary", ariaExpanded: "false", hidden: !wider.length });
    menu.hidden = true;
    const split = element("span", "split", this.choiceButton("primary", allow), more);
    if (allow.kind !== "yes") this.root.append(element("div", "dim", ...withCode(allow.description)));
    this.root.append(element("div", "buttons", split, this.choiceButton("secondary", deny)), menu);
  }

  private addCheckboxes(): void {
    const choices = this.question.choices.slice(0, -1);
    const none = this.question.choices.slice(-1); // it does least, and goes with no other
    const boxes = choices.map(({ id }) => Object.assign(element("input"), { type: "checkbox", value: id }));
    const sendTicked = () => {
      const ticked = boxes.filter((box) => box.checked).map((box) => box.value);
      if (ticked.length) this.answer({ choices: ticked });
    };
    const submit = button("primary", sendTicked, "Submit");
    this.root.append(
      ...boxes.map((box, at) =>
        element("label", "", box, choices[at]?.label ?? "", element("span", "dim", choices[at]?.description ?? "")),
      ),
      element("div", "buttons", submit, ...none.map((choice) => this.choiceButton("secondary", choice))),
    );
  }

  private addInput(): void {
    const placeholder = this.question.free_text ? "Or answer in your own words" : "Or say what to do instead";
    const words = Object.assign(element("input", "words"), { placeholder, ariaLabel: placeholder });
    words.onkeydown = ({ key, isComposing }) => {
      const text = words.value.trim();
      if (key === "Enter" && !isComposing && text) this.answer(answerInWords(this.question, text));
    };
    this.root.append(words);
  }
}

/** A question that has been answered, folded into a line. */
export function answeredRow(question: string, answer: string): HTMLElement {
  const given = element("span", "tool", answer.replaceAll("\n", ", "));
  const [heading = ""] = question.split("\n");
  const summary = element("summary", "", icon("reply"), given, element("span", "subject", heading));
  return element("details", "call", summary, element("pre", "output", `${question}\n\n${answer}`));
}
