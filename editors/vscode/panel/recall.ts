/** The messages that were sent before, which Up and Down bring back. */

const MOST_KEPT = 50;

export class Recall {
  /** How many messages back the input is, where 0 is the one being written. */
  private back = 0;
  private unsent = "";
  private sent: string[] = [];

  add(text: string): void {
    this.sent = [...this.sent.filter((each) => each !== text), text].slice(-MOST_KEPT);
    this.back = 0;
  }

  /** Whether the key was taken. Up is on the input's first line, and Down on its last. */
  handles(key: string, input: HTMLTextAreaElement): boolean {
    const { value, selectionStart } = input;
    const isUntouched = this.back > 0 && value === this.sent.at(-this.back);
    if (key === "ArrowUp" && (isUntouched || selectionStart === 0) && this.back < this.sent.length) {
      if (value.slice(0, selectionStart).includes("\n")) return false;
      if (this.back++ === 0) this.unsent = value;
    } else if (key === "ArrowDown" && isUntouched && !value.slice(selectionStart).includes("\n")) {
      this.back--;
    } else {
      return false;
    }
    input.value = this.back ? (this.sent.at(-this.back) ?? "") : this.unsent;
    return true;
  }
}
