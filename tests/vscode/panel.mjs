// The chat panel, as a user works it.

export class Panel {
  /** `frame` is the page or the frame that holds it. */
  constructor(frame) {
    this.frame = frame;
    this.draft = this.frame.getByRole("textbox", { name: "Message" });
    this.log = this.frame.getByRole("log");
    this.prompt = this.frame.getByRole("group", { name: "Prompt" });
    this.dialog = this.frame.getByRole("dialog");
  }

  async ask(text) {
    await this.draft.fill(text);
    await this.draft.press("Enter");
  }

  /** Types inside the page, since hundreds of round trips to the browser take a minute. */
  async askRepeatedly(text, times) {
    await this.draft.evaluate(
      (field, [text, times]) => {
        const { Event, KeyboardEvent } = field.ownerDocument.defaultView;
        for (let count = 0; count < times; count++) {
          field.value = text;
          field.dispatchEvent(new Event("input"));
          field.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter" }));
        }
      },
      [text, times],
    );
  }

  async shows(text) {
    await this.frame.getByText(text).first().waitFor();
  }

  /** Waits until the turn that says this has ended. */
  async finishes(text) {
    await this.log.getByText(text).first().waitFor();
    await this.frame.locator("[role=log][aria-busy=false]").waitFor();
  }

  button(name) {
    return this.frame.getByRole("button", { name, exact: true });
  }

  subagent(id) {
    return this.log.getByRole("group", { name: `Subagent ${id}`, exact: true });
  }

  option(name) {
    return this.frame.getByRole("option", { name }).first();
  }
}
