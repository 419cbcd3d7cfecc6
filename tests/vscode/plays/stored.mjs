// The chat that the first release stored is shown.

export async function play(editor, panel) {
  await editor.run("pairls: Past Chats");
  await panel.option("Mend the sum").click();
  for (const text of process.env.PAIRLS_SHOWN.split("\n")) await panel.shows(text);
  await editor.photograph("stored");
}
