import type { JSX } from "preact";
import type { Page } from "../model/page";
import { useBorrowedFocus } from "./hooks";

export function TokenForm({ page }: { page: Page }): JSX.Element {
  const field = useBorrowedFocus<HTMLInputElement>();
  const submit = (event: JSX.TargetedSubmitEvent<HTMLFormElement>): void => {
    event.preventDefault();
    page.unlock(field.current?.value.trim() ?? "");
    event.currentTarget.reset();
  };
  return (
    <form class="token-form" onSubmit={submit}>
      <span class="logo" />
      <h1>pairls</h1>
      <p class="muted">
        Paste the link that <code>pairls serve</code> printed, or its token.
      </p>
      <input ref={field} type="password" aria-label="Token" placeholder="Token" autocomplete="off" required />
      <button class="primary">Connect</button>
      {page.access === "wrong-token" && (
        <p role="alert">The server refused that token. It may have made a new one when it last started.</p>
      )}
    </form>
  );
}
