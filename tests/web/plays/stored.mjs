// The chat that the first release stored is shown.

export async function play(tab, server) {
  await tab.visit(server.link);
  await tab.row("Mend the sum").click();
  for (const text of process.env.PAIRLS_SHOWN.split("\n")) await tab.shows(text);
}
