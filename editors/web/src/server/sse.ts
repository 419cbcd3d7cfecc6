/**
 * Reads server-sent events until the stream ends. At each arrival, `onData` gets the data of the events that it
 * completed: none, if only a comment came.
 */
export async function readEvents(response: Response, onData: (data: string[]) => void): Promise<void> {
  const reader = response.body!.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const events = (unfinished + chunk.value).split(/\r?\n\r?\n/);
    unfinished = events.pop() ?? "";
    onData(events.map(dataOf).filter((data) => data !== ""));
  }
}

function dataOf(event: string): string {
  const lines = event.split(/\r?\n/).filter((line) => line.startsWith("data:"));
  return lines.map((line) => line.slice("data:".length)).join("\n");
}
