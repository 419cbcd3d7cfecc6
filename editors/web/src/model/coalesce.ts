/** Gives a function that has `load` run soon: never twice at once, and once more if it was called meanwhile. */
export function coalesce(load: () => Promise<void>): () => void {
  let state: "idle" | "loading" | "stale" = "idle";
  const refresh = (): void => {
    if (state !== "idle") return void (state = "stale");
    state = "loading";
    void load().finally(() => {
      const isStale = state === "stale";
      state = "idle";
      if (isStale) refresh();
    });
  };
  return refresh;
}
