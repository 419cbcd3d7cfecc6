// The web page, as a user works it.

import assert from "node:assert/strict";
import { join } from "node:path";
import { Panel } from "../vscode/panel.mjs";
import { until } from "../vscode/support.mjs";

export class Tab extends Panel {
  /** Uncaught errors, breaches of the page's policy, and requests for anything but the page and the API. */
  faults = [];

  constructor(page) {
    super(page);
    this.page = page;
    this.chats = page.getByRole("complementary", { name: "Chats" });
    this.review = page.getByRole("region", { name: "Review" });
    this.wholeChange = page.getByRole("region", { name: "Whole change" });
    this.unsent = page.getByRole("group", { name: "Not sent" });
    this.reconnecting = page.getByRole("alert").getByText("Reconnecting");
    page.on("pageerror", (error) => this.faults.push(error.stack));
    page.on("console", (line) => /Content.Security.Policy/.test(line.text()) && this.faults.push(line.text()));
    page.on("request", (request) => {
      const isOurs = /^http:\/\/127\.0\.0\.1:\d+\/(project|transcripts\?.*|rpc\/.*)?$/.test(request.url());
      if (!isOurs) this.faults.push(request.url());
    });
  }

  async visit(link) {
    await this.page.goto(link);
    await this.button("scripted").waitFor();
  }

  get chatId() {
    return new URL(this.page.url()).hash.replace("#chat=", "");
  }

  row(title) {
    return this.chats.getByRole("listitem").filter({ has: this.page.getByText(title, { exact: true }) });
  }

  async lists(...titles) {
    const listed = () => this.chats.locator("li .title").allInnerTexts();
    await until(`the chats are ${titles}`, async () => `${await listed()}` === `${titles}`);
  }

  /** Presses a button in the review, within the file or hunk of this name. */
  decide(label, group) {
    const scope = group ? this.review.getByRole("group", { name: group, exact: true }) : this.review;
    return scope.getByRole("button", { name: label, exact: true }).click();
  }

  /** Only code, tables and output may scroll sideways, each in its own box. */
  async assertFits() {
    const boxes = this.page.locator("html, #panel, main, footer, .card, .bar, .chats ul, .files, .file");
    const tooWide = await boxes.evaluateAll((all) =>
      all.filter((box) => box.scrollWidth > box.clientWidth + 1).map((box) => `${box.localName}.${box.className}`),
    );
    assert.deepEqual(tooWide, []);
  }

  async photograph(name) {
    const folder = process.env.PAIRLS_SCREENSHOTS;
    if (!folder) return;
    for (const colorScheme of ["dark", "light"]) {
      await this.page.emulateMedia({ colorScheme });
      await this.page.screenshot({ path: join(folder, `web-${name}-${colorScheme}.png`), animations: "disabled" });
    }
  }
}
