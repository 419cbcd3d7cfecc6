// Ask, prompt, review, stop and resume, by touch on a narrow screen.

import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { PIXEL, read, signal } from "../../vscode/support.mjs";

export const device = { viewport: { width: 375, height: 667 }, isMobile: true, hasTouch: true };

const TASK = "Add an area to the shapes, and say what you find";

export async function play(tab, server) {
  await tab.visit(server.link);
  await delegate(tab);
  await review(tab);
  await stopAndResume(tab);
  await useDrawer(tab);
}

async function inspect(tab, name) {
  await tab.photograph(`phone-${name}`);
  await tab.assertFits();
}

/** Touches the title first, since two quick taps in one place are a double tap, whose second half a button ignores. */
async function tap(tab, label) {
  await tab.page.locator(".bar h1").tap();
  await tab.button(label).tap();
}

async function send(tab, text) {
  await tab.draft.fill(text);
  await tap(tab, "Send");
}

async function delegate(tab) {
  await send(tab, "/effort serious");
  await tab.button("serious").waitFor();
  await send(tab, TASK);
  await tab.prompt.getByText("touch a-file").first().waitFor();
  await tab.subagent("1.1").getByText("working · 1 call · $0.0450").waitFor();
  await inspect(tab, "permission");
  await tab.page.setViewportSize({ width: 844, height: 340 });
  await inspect(tab, "sideways");
  const [text, allow] = await Promise.all([
    tab.prompt.locator(".asked").boundingBox(),
    tab.button("Allow").boundingBox(),
  ]);
  assert.ok(text.height > 90 && allow.y + allow.height < 340);
  await tab.page.setViewportSize(device.viewport);
  await tap(tab, "Allow");
}

async function review(tab) {
  await tab.shows("2 proposed changes");
  await inspect(tab, "proposed");
  await tab.button("Review").tap();
  await tab.review.getByText("def area(side):").waitFor();
  await inspect(tab, "review");
  await tab.review.getByRole("button", { name: "Accept file" }).first().tap();
  await tab.review.getByLabel("A reason for the next Reject").waitFor();
  await tab.page.goBack();
  await tab.review.waitFor({ state: "hidden" });
  await tab.shows("1 proposed change");
  await tap(tab, "Accept all");
  await tab.finishes("Findings");
  assert.match(read("shapes.py"), /def area/);
  await inspect(tab, "answer");
}

async function stopAndResume(tab) {
  const [chooser] = await Promise.all([tab.page.waitForEvent("filechooser"), tap(tab, "Attach an image")]);
  await chooser.setFiles({ name: "pixel.png", mimeType: "image/png", buffer: Buffer.from(PIXEL, "base64") });
  await tab.page.getByAltText("Image 1").waitFor();
  await inspect(tab, "image");
  await send(tab, "Say more");
  await tab.log.getByText("Squares").waitFor();
  await tap(tab, "Stop");
  await tab.button("Resume").waitFor();
  signal("stopped");
  await inspect(tab, "stopped");
  await tap(tab, "Resume");
  await tab.prompt.getByText("Which shape next?").waitFor();

  // The review covers the chat, so it tells of the question.
  await tab.button("Review").tap();
  await tab.page.getByRole("alert").getByRole("button", { name: "Show" }).tap();
  await tab.review.waitFor({ state: "hidden" });
}

async function useDrawer(tab) {
  await tab.button("New chat").tap();
  await tab.button("Chats: one is asking").tap();
  await tab.lists("New chat", TASK);
  await inspect(tab, "drawer");
  await tab.row(TASK).getByText("asking").tap();
  await tab.chats.waitFor({ state: "hidden" });
  await inspect(tab, "question");
  await tab.button("Circle").tap();
  await tab.finishes("A circle it is.");
}
