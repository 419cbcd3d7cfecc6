// Plans, subagents, autopilot and compaction, and what can be done with a whole chat.

import assert from "node:assert/strict";
import { read, signal, until } from "../support.mjs";

export async function play(editor, panel) {
  await approvePlan(editor, panel);
  await watchSubagents(editor, panel);
  await stopAndResume(editor, panel);
  await flyOnAutopilot(editor, panel);
  await handOver(editor, panel);
  await manageChats(editor, panel);
  await readFarBack(panel);
}

async function approvePlan(editor, panel) {
  await panel.button("scripted").waitFor();
  await editor.run("pairls: Pick an Effort");
  await panel.option("serious").click();
  await panel.button("serious").waitFor();

  await panel.ask("Improve the shapes");
  await panel.prompt.getByRole("heading", { name: "Leave plan mode, and carry out the plan?", exact: true }).waitFor();
  await panel.prompt.getByRole("listitem").getByText("Add <b>area</b>").waitFor();
  await editor.photograph("plan");
  await panel.button("Go ahead, and ask before each edit").click();

  await panel.button("Reject").click();
  await panel.prompt.getByText("What should change in the plan?").waitFor();
  await panel.prompt.getByRole("textbox").fill("Smaller steps");
  await editor.photograph("feedback");
  await panel.button("Answer").click();

  await panel.prompt.getByText("Context: They are in shapes.py.").waitFor();
  await editor.photograph("approval");
  await panel.button("Approve").click();
}

async function watchSubagents(editor, panel) {
  const outer = panel.subagent("1");
  await outer.getByRole("group", { name: "Subagent 1.1" }).waitFor();
  await panel.subagent("1.1").getByText("working · 1 call · 1.1k tokens").waitFor();
  await panel.button("2 subagents working").waitFor();
  await editor.photograph("subagents");
  signal("read");

  await outer.getByText("1 · done").waitFor();
  assert.match(await outer.innerText(), /^Survey the shapes\s.*\s+There is only a square\.$/);
  await outer.getByRole("button").click();
  await panel.subagent("1.1").getByText("It defines perimeter.").waitFor();
}

async function stopAndResume(editor, panel) {
  await panel.prompt.getByText("touch area").first().waitFor();
  await panel.button("Stop").click();
  await panel.shows("The todo list has 2 of 5 tasks left.");
  await panel.log.getByRole("button", { name: "todo_next not finished" }).waitFor();
  await panel.subagent("3").getByText("stopped").waitFor();
  assert.equal(await panel.log.locator(".codicon-loading").count(), 0);
  assert.deepEqual(await taskStates(panel), ["completed", "failed", "cancelled", "in progress", "pending"]);
  await editor.photograph("unfinished");

  await Promise.all([editor.page.waitForEvent("load"), editor.run("Developer: Reload Window")]);
  await panel.button("Resume").click();
  await panel.finishes("The docs can wait.");
  await panel.subagent("3").getByText("The area is added.").waitFor();
  assert.equal(await panel.log.getByText("not finished").count(), 0);
  await panel.shows("The todo list has 1 of 5 tasks left.");

  await editor.run("pairls: Show the Todo List");
  await panel.log.getByText("5. Write the docs").waitFor();
  await panel.button("Discard the list").click();
  await panel.button("Resume").waitFor({ state: "hidden" });
  assert.deepEqual(await taskStates(panel), []);
}

function taskStates(panel) {
  const marks = panel.frame.getByRole("list", { name: "Tasks" }).getByRole("img");
  return marks.evaluateAll((all) => all.map((mark) => mark.ariaLabel));
}

async function flyOnAutopilot(editor, panel) {
  const progress = panel.frame.getByRole("group", { name: "Progress" });
  await editor.run("pairls: Turn Autopilot On");
  await progress.getByText("AUTOPILOT").waitFor();
  await editor.run("pairls: Turn Autopilot Off");
  await progress.waitFor({ state: "hidden" });

  await panel.ask("/autopilot on --max-steps 9 --max-time 600 Keep an eye on things");
  // The question holds the chat back until its subagent has taken the next step of the script.
  await panel.subagent("4").getByText("touch watched").waitFor();
  await panel.button("It is").click();
  await panel.shows("Meanwhile the");
  await progress.getByText("AUTOPILOT").waitFor();
  await progress.getByText("step 3 / 9 · 2.2k tokens · 10 min at most").waitFor();
  await editor.photograph("autopilot");
  await panel.button("Stop subagent 4").click();
  await panel.subagent("4").getByText("stopped").waitFor();
  signal("watched");
  await panel.finishes("Autopilot has landed.");
  await panel.shows("Meanwhile the chat goes on with its own reply, in one piece.");
  await progress.waitFor({ state: "hidden" });
  await gauge(panel).getByText("1.1k /").waitFor();

  await editor.run("pairls: Show Subagents");
  await panel.option("1.1 Read shapes.py").click();
  await panel.log.locator(".answer").getByText("Say what it defines.").waitFor();
}

function gauge(panel) {
  return panel.frame.getByTitle("Tokens in the model's window");
}

async function handOver(editor, panel) {
  await editor.run("pairls: Compact the Chat");
  const divider = panel.log.getByRole("button", { name: "Handed over" });
  await divider.click();
  await panel.finishes("squares have four sides");
  const [, after] = (await divider.innerText()).match(/→ (\S+) tokens/);
  await gauge(panel).getByText(`${after} /`).waitFor();
  await gauge(panel).click();
  await panel.log.getByRole("cell", { name: "In all" }).waitFor();
  const opacity = (element) => element.ownerDocument.defaultView.getComputedStyle(element).opacity;
  assert.equal(await panel.log.getByText("Improve the shapes").evaluate(opacity), "0.5");
  assert.equal(await panel.log.locator(".table").evaluate(opacity), "1");
  await editor.photograph("handover");
  await panel.ask("/windowSize 64k");
  await gauge(panel).getByText("/ 64k").waitFor();
}

async function manageChats(editor, panel) {
  const hasTabs = (...titles) =>
    until(
      `the tabs are ${titles}`,
      async () => `${await panel.frame.getByRole("tab").allInnerTexts()}` === `${titles}`,
    );
  await editor.run("pairls: Rename the Chat");
  await editor.page.getByPlaceholder("Leave this empty").fill("Shapes");
  await editor.keyboard.press("Enter");
  await hasTabs("Shapes");
  await panel.ask("/export chat.md");
  await panel.shows("The chat is in");
  assert.match(read("chat.md"), /It defines perimeter/);
  await editor.run("pairls: Export the Chat");
  await panel.log.getByText("The chat is in").nth(1).waitFor();

  await editor.run("pairls: Fork the Chat");
  await hasTabs("Shapes", "Fork: Shapes");
  await panel.ask("Another way");
  await panel.finishes("The copy goes its own way.");
  await panel.ask("/agents");
  await panel.log.getByRole("cell", { name: "explore", exact: true }).waitFor();
  await editor.photograph("fork");

  await editor.run("pairls: Delete a Chat");
  await panel.option(/^Shapes/).click();
  await panel.option("Delete it for good").click();
  await hasTabs("Fork: Shapes");
  await panel.ask("/delete");
  await panel.option("Fork: Shapes").click();
  await panel.option("Delete it for good").click();
  await hasTabs();
  await panel.shows("Attach a file or a symbol");
}

async function readFarBack(panel) {
  await panel.ask("!seq 1000");
  await panel.finishes(/999\s+1000/);
  await panel.askRepeatedly("/todo", 200);
  await panel.log.getByText("There is no todo list.").nth(199).waitFor();
  assert.equal(await panel.log.getByText("seq 1000").count(), 0);
  await panel.button("Show earlier").click();
  await panel.shows("seq 1000");
  await panel.button("Show earlier").waitFor({ state: "hidden" });
}
