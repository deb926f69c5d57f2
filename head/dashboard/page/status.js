// The head's status, and the dashboard's clock, which holds even where the browser's is wrong.

import { Poll } from './api.js';

let clockOffset = 0;
let lastAnswer = null;

export const status = new Poll(({ value }) => {
  if (!value) return;
  lastAnswer = Date.parse(value.time);
  // Small differences are the request's delay, and would make countdowns stutter.
  if (Math.abs(lastAnswer - now()) > 500) clockOffset = lastAnswer - Date.now();
});

export function now() {
  return Date.now() + clockOffset;
}

// The time since which the page has had no news, or null while it is live.
export function staleSince() {
  if (status.value && !status.value.connected) return Date.parse(status.value.stale_since);
  return status.error ? lastAnswer : null;
}
