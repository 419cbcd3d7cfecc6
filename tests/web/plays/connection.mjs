// Tokens, a network that drops, a server that crashes, and another client.

import assert from "node:assert/strict";
import { signal } from "../../vscode/support.mjs";

export async function play(tab, server) {
  await giveToken(tab, server);
  await loseNetwork(tab);
  await sendOffline(tab);
  await loseAnswer(tab);
  await loseServer(tab, server);
  await followAnotherClient(tab, server);
}

async function enterToken(tab, text) {
  await tab.page.getByLabel("Token").fill(text);
  await tab.button("Connect").click();
}

async function giveToken(tab, server) {
  await tab.page.goto(server.origin);
  await tab.page.getByLabel("Token").waitFor();
  assert.equal(await tab.page.getByRole("alert").count(), 0);
  await tab.page.goto(`${server.origin}/#token=wrong`);
  await tab.shows("The server refused that token.");
  assert.doesNotMatch(tab.page.url(), /token/);
  await tab.photograph("token");
  await enterToken(tab, server.token);
  await tab.button("scripted").waitFor();
}

async function loseNetwork(tab) {
  await tab.ask("Count");
  await tab.log.getByText("One").waitFor();
  await tab.page.context().setOffline(true);
  await tab.reconnecting.waitFor();
  await tab.photograph("reconnecting");
  signal("offline");
  await tab.page.context().setOffline(false);
  await tab.finishes("seven.");
  await tab.reconnecting.waitFor({ state: "hidden" });
  assert.deepEqual(await tab.log.locator(".markdown").allInnerTexts(), ["One two three four five six seven."]);
}

async function sendOffline(tab) {
  await tab.page.context().setOffline(true);
  await tab.reconnecting.waitFor();
  await tab.ask("Go on");
  await tab.log.getByRole("group", { name: "Waiting" }).getByText("Go on").waitFor();
  await tab.photograph("waiting");
  await tab.page.context().setOffline(false);
  await tab.finishes("Eight.");
}

/** The server gets the message, and the page never hears so. */
async function loseAnswer(tab) {
  const lose = (route) => route.fetch().then(() => route.abort());
  await tab.page.route("**/rpc/session/send", lose, { times: 1 });
  await Promise.all([tab.page.waitForResponse("**/rpc/session/send"), tab.ask("And on")]);
  await tab.finishes("Nine.");
  assert.deepEqual(await tab.log.locator(".message").allInnerTexts(), ["Count", "Go on", "And on"]);
  assert.equal(await tab.draft.inputValue(), "");
}

async function loseServer(tab, server) {
  await tab.ask("Make a folder");
  await tab.prompt.getByText("mkdir interrupted").first().waitFor();
  await server.stop();
  await tab.reconnecting.waitFor();
  await server.start(server.token);
  await tab.button("Resume").click();
  await tab.button("Allow").click();
  await tab.finishes("Resumed after the crash.");

  // An empty chat is lost with the server, and its draft is not.
  await tab.button("New chat").click();
  await tab.shows("Attach a file or a symbol");
  await tab.draft.fill("Still here");
  await server.stop();
  await server.start();
  await enterToken(tab, server.link);
  await tab.draft.press("Enter");
  await tab.finishes("So am I.");
  await tab.lists("Still here", "Count");
}

async function followAnotherClient(tab, server) {
  const { id: session } = await server.request("session/create", {});
  await server.request("session/send", { session, content: "From elsewhere" });
  await tab.row("From elsewhere").getByText("asking").waitFor();
  assert.equal(await tab.page.title(), "(1) project · pairls");
  await tab.page.goto(`${server.origin}/#chat=${session}`);
  await tab.prompt.getByText("Who answers?").waitFor();
  await tab.lists("From elsewhere", "Still here", "Count");

  // A chat that is at work cannot be deleted, and the page says so.
  await tab.row("From elsewhere").hover();
  await tab.button("Delete From elsewhere").click();
  await tab.button("Delete").click();
  await tab.page.getByRole("alert").getByRole("button", { name: "Dismiss" }).click();

  await server.request("session/cancel", { session });
  await tab.prompt.waitFor({ state: "hidden" });
  await tab.button("Resume").waitFor();
  await server.request("session/delete", { session });
  await tab.lists("New chat", "Still here", "Count");
  assert.equal(await tab.page.getByRole("alert").count(), 0);
}
