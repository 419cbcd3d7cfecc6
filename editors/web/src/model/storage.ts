// What outlives a reload: the current chat in the address, and the token and the open chats in this tab's storage.
// Lasting storage would give the token to whichever program has this port next.

import type { SessionId } from "@pairls/panel/protocol";
import type { OpenChats } from "@pairls/panel/transport";

/** Each one's whole history is loaded with the page. */
const MAX_RESTORED_CHATS = 6;

/** The value of `name` in the fragment of this address. */
export function fragmentField(address: string, name: "token" | "chat"): string | undefined {
  // A `+` is a space only in forms, and a token in base64 may have one.
  const fragment = address.split("#")[1]?.replaceAll("+", "%2B");
  return new URLSearchParams(fragment).get(name) || undefined;
}

export function showInAddress(chat: SessionId | undefined): void {
  history.replaceState(history.state, "", chat ? `#chat=${encodeURIComponent(chat)}` : location.pathname);
}

/** Moves the token out of the address, if it is there. */
export function takeTokenFromAddress(): string | undefined {
  const token = fragmentField(location.href, "token");
  if (token === undefined) return undefined;
  showInAddress(fragmentField(location.href, "chat"));
  saveToken(token);
  return token;
}

export function loadToken(): string {
  return storage()?.getItem("token") ?? "";
}

export function saveToken(token: string): void {
  storage()?.setItem("token", token);
}

export function loadChats(): OpenChats {
  const current = fragmentField(location.href, "chat") ?? "";
  const others = (storage()?.getItem("chats") ?? "").split(" ").filter((id) => id !== "" && id !== current);
  return { ids: [...others.slice(-MAX_RESTORED_CHATS), current], current };
}

export function saveChats({ ids, current }: OpenChats): void {
  storage()?.setItem("chats", ids.join(" "));
  showInAddress(current);
}

function storage(): Storage | undefined {
  try {
    return sessionStorage;
  } catch {
    // A browser that blocks cookies blocks this too.
    return undefined;
  }
}
