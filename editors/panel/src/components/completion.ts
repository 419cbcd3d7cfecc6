// Asks the server to complete the command or mention at the cursor.

import { useRef, useState } from "preact/hooks";
import type { Completions } from "../protocol";
import type { Panel } from "../model/panel";

export interface Offer extends Completions {
  /** The draft up to the cursor, when it was asked for. */
  text: string;
  active: number;
}

export interface Completer {
  offer: Offer | undefined;
  ask(text: string): void;
  activate(index: number): void;
  dismiss(): void;
}

export function useCompleter(panel: Panel): Completer {
  const [offer, setOffer] = useState<Offer>();
  const wanted = useRef<string>();

  const dismiss = (): void => {
    wanted.current = undefined;
    setOffer(undefined);
  };
  const ask = (text: string): void => {
    if (!text.startsWith("/") && !text.includes("@")) return dismiss();
    wanted.current = text;
    const show = (completions: Completions): void => {
      // A later keystroke has asked again.
      if (wanted.current !== text) return;
      setOffer(completions.items.length > 0 ? { ...completions, text, active: 0 } : undefined);
    };
    panel.transport.request("input/complete", { session: panel.current.id, text }).then(show, dismiss);
  };
  return { offer, ask, dismiss, activate: (active) => setOffer(offer && { ...offer, active }) };
}
