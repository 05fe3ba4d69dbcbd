// The scenario's text, and errors at their line.

const TYPING_PAUSE_MS = 400;

class Editor {
  #text = byId("toml", HTMLTextAreaElement);
  #numbers = byId("lines", HTMLElement);
  #showLine = byId("show-line", HTMLButtonElement);
  /** Counted from 1, or 0 for none. */
  #faultyLine = 0;
  #pause = 0;

  /** @param {(toml: string) => void} onEdit */
  constructor(onEdit) {
    this.#text.oninput = () => {
      this.#number();
      clearTimeout(this.#pause);
      this.#pause = setTimeout(() => onEdit(this.#text.value), TYPING_PAUSE_MS);
    };
    this.#text.onscroll = () => (this.#numbers.scrollTop = this.#text.scrollTop);
    this.#showLine.onclick = () => this.#selectFault();
  }

  /** @param {string} toml */
  load(toml) {
    clearTimeout(this.#pause);
    this.#text.value = toml;
    this.#number();
  }

  /** @param {string} error What the command would print, or nothing. */
  showError(error) {
    this.#faultyLine = Number(/^ {2}--> scenario\.toml:(\d+)$/m.exec(error)?.[1] ?? 0);
    byId("problem", HTMLElement).hidden = !error;
    byId("error", HTMLElement).textContent = error;
    this.#text.ariaInvalid = String(this.#faultyLine > 0);
    this.#showLine.hidden = !this.#faultyLine;
    this.#showLine.textContent = `Go to line ${this.#faultyLine}`;
    this.#number();
  }

  #number() {
    const lines = this.#text.value.split("\n");
    const numbers = lines.map((_, index) => element(index + 1 === this.#faultyLine ? "mark" : "span", {}, `${index + 1}`));
    this.#numbers.replaceChildren(...numbers);
    this.#numbers.scrollTop = this.#text.scrollTop;
  }

  #selectFault() {
    const lines = this.#text.value.split("\n").slice(0, this.#faultyLine);
    const end = lines.join("\n").length;
    byId("source", HTMLDetailsElement).open = true;
    this.#text.focus();
    this.#text.setSelectionRange(end - (lines.at(-1)?.length ?? 0), end);
    this.#text.scrollTop = (this.#faultyLine - 4) * parseFloat(getComputedStyle(this.#text).lineHeight);
  }
}
