// VS Code's workbench, as a user works it.

import { basename, join } from "node:path";
import { until } from "./support.mjs";

export class Editor {
  constructor(page) {
    this.page = page;
    this.keyboard = page.keyboard;
    this.code = page
      .locator(".editor-instance .monaco-editor .view-lines[role=presentation]:not(.line-delete, .review-widget *)")
      .last();
    this.status = page.locator('[id="pairls.pairls.status"]');
    this.input = page.locator(".quick-input-box input");
    this.tabs = page.locator(".tabs-container .tab");
    this.dirtyTabs = page.locator(".tabs-container .tab.dirty");
  }

  /** Waits for the extension, and makes room for the panel. */
  async start(panel) {
    await this.status.waitFor();
    await this.status.click();
    const sidebar = this.page.locator(".part.auxiliarybar");
    await panel.frame.locator("textarea:focus").waitFor();
    await this.page.getByRole("tab", { name: /^Explorer/ }).click();
    const { x, y } = await sidebar.boundingBox();
    await this.page.mouse.move(x, y + 200);
    await this.page.mouse.down();
    await this.page.mouse.move(760, y + 200, { steps: 2 });
    await this.page.mouse.up();
  }

  async run(command) {
    await this.pick(`>${command}`, command);
  }

  async reload() {
    await Promise.all([this.page.waitForEvent("load"), this.run("Developer: Reload Window")]);
    await this.status.waitFor();
  }

  async open(path) {
    await this.pick(path, basename(path));
    await this.tab(basename(path)).waitFor();
    await this.code.waitFor();
  }

  async pick(query, label) {
    await this.page.locator(".command-center-center").click();
    await this.input.fill(query);
    await this.page.locator(".quick-input-list .monaco-list-row", { hasText: label }).first().click();
  }

  tab(name) {
    return this.page.locator(".tabs-container .tab.active", { hasText: name });
  }

  /** Puts the cursor at the end of the line with this text. */
  async goTo(text) {
    await this.code
      .locator(".view-line", { hasText: text })
      .first()
      .click({ position: { x: 2, y: 8 } });
    await this.keyboard.press("End");
  }

  /** The lines on screen, with what is drawn beside them left out. */
  text() {
    return this.code.locator(".view-line").evaluateAll((lines) =>
      lines
        .sort((first, second) => first.offsetTop - second.offsetTop)
        .map((line) => line.textContent.replaceAll("\u00a0", " "))
        .join("\n"),
    );
  }

  async shows(part) {
    await until(`the editor shows ${JSON.stringify(part)}`, async () => (await this.text()).includes(part));
  }

  async hasFocus() {
    return (await this.page.locator(".editor-instance .monaco-editor.focused").count()) > 0;
  }

  /** The text that decorations add to lines. */
  async ghosts() {
    const texts = await this.code
      .locator(".view-line span[class*=ced-]")
      .evaluateAll((spans) =>
        spans.map((span) => span.ownerDocument.defaultView.getComputedStyle(span, "::after").content),
      );
    return texts.join("\n").replaceAll("\u00a0", " ");
  }

  /** Code that is drawn between lines. */
  inset(text) {
    return this.page.locator(".review-widget", { hasText: text });
  }

  lenses(title) {
    return this.page.locator(".codelens-decoration a:visible", { hasText: title });
  }

  async hasLenses(title, count) {
    await until(`${count} lenses say ${title}`, async () => (await this.lenses(title).count()) === count);
  }

  notification(text) {
    return this.page.locator(".notification-toast", { hasText: text });
  }

  /** `clip` is the part of the window to keep. */
  async photograph(name, clip) {
    const folder = process.env.PAIRLS_SCREENSHOTS;
    if (!folder) return;
    await this.page.mouse.move(400, 600);
    await this.page.screenshot({ path: join(folder, `${name}.png`), clip });
  }
}
