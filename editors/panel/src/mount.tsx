// The panel as a whole, with a tab for each open chat.

import { type JSX, render } from "preact";
import { oncePerFrame } from "./frames";
import { Panel } from "./model/panel";
import { ChatPane } from "./components/chat-pane";
import { Tabs } from "./components/tabs";
import type { Host, Transport } from "./transport";

export function mount(root: HTMLElement, transport: Transport, host: Host): void {
  const redraw = oncePerFrame(() => render(<App panel={panel} />, root));
  const panel = new Panel(transport, host, redraw);
  panel.update();
}

function App({ panel }: { panel: Panel }): JSX.Element {
  return (
    <>
      {(panel.chats.length > 1 || panel.current.status?.title) && <Tabs panel={panel} />}
      <ChatPane panel={panel} />
    </>
  );
}
