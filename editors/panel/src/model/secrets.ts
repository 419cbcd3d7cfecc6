// Keeps keys out of what is stored. It goes by their looks, since only the server knows their values.

const KEY_COMMAND = /^\s*\/auth\b/;
const PRIVATE_KEY = /-----BEGIN [A-Z ]*PRIVATE KEY-----[^]*?(-----END [A-Z ]*PRIVATE KEY-----|$)/g;
const KNOWN_PREFIX =
  /\b(sk-|[sr]k_(live|test)_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xai-|gsk_|AKIA|AIza|eyJ)[\w.-]{12,}/g;
const LONG_WORD = /[\w-]{32,}/g;
const MASK = "[key not kept]";

export function withoutSecrets(text: string): string {
  if (KEY_COMMAND.test(text)) return "/auth";
  return text
    .replace(PRIVATE_KEY, MASK)
    .replace(KNOWN_PREFIX, MASK)
    .replace(LONG_WORD, (word) => (looksRandom(word) ? MASK : word));
}

/** Unlike a commit's hash, which has one case, and a long name, which has few digits. */
function looksRandom(word: string): boolean {
  return /[a-z]/.test(word) && /[A-Z]/.test(word) && /\d\D+\d+\D+\d/.test(word);
}
