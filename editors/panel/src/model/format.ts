// Numbers and names, as they are shown.

import type { CostSummary, Usage } from "../protocol";

const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

export function compact(number: number): string {
  return COMPACT.format(number).replace("K", "k");
}

export function dollars(amount: number): string {
  return `$${amount.toFixed(amount < 0.1 ? 4 : 2)}`;
}

export function pluralize(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

function promptTokens(usage: Usage): number {
  return usage.input_tokens + usage.cache_read_tokens + usage.cache_write_tokens;
}

export function costSummary(cost: CostSummary): string {
  const tokens = cost.output_tokens > 0 && `${compact(promptTokens(cost))} in, ${compact(cost.output_tokens)} out`;
  const seconds = `${(cost.duration_ms / 1000).toFixed(1)} s`;
  return [tokens, cost.cost_usd && dollars(cost.cost_usd), seconds].filter(Boolean).join(" · ");
}

/** In dollars, or in tokens for a model that is free or whose price is not known. */
export function briefCost(cost: CostSummary): string {
  return cost.cost_usd ? dollars(cost.cost_usd) : `${compact(promptTokens(cost) + cost.output_tokens)} tokens`;
}

export function duration(seconds: number): string {
  if (seconds % 3600 === 0) return `${seconds / 3600} h`;
  return seconds % 60 === 0 ? `${seconds / 60} min` : `${seconds} s`;
}

export function basename(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

/** Spells out the characters that could hide or reorder part of what the user is asked to allow. */
export function escapeInvisible(text: string): string {
  return text.replace(/(?![\n\t])[\p{Cc}\p{Cf}]/gu, (hidden) => `\\u{${hidden.codePointAt(0)?.toString(16)}}`);
}
