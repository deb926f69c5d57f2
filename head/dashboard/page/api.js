// Requests to the dashboard. Addresses are relative, so that a proxy may serve it under any path.

import { redraw } from './draw.js';

const PATIENCE_MS = 5000;
const POLL_MS = 1000;

export function route(path, parameters = {}) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value));
  // fetch() refuses an address with a password, which the page's own may have.
  const url = new URL(`api/v1/${path}`, location.origin + location.pathname);
  url.search = query;
  return url.href;
}

// Gives {value, headers} or {error: {code, message}}, and never throws. The code is 'no-answer' if
// the dashboard itself has said nothing.
export async function get(url) {
  const request = new AbortController();
  let timer = setTimeout(() => request.abort(), PATIENCE_MS);
  try {
    const response = await fetch(url, { signal: request.signal, cache: 'no-store' });
    // A large answer may take longer to arrive than to begin.
    clearTimeout(timer);
    timer = setTimeout(() => request.abort(), 12 * PATIENCE_MS);
    const body = await response.json();
    if (response.ok) return { value: body, headers: response.headers };
    if (body.error.message) return { error: body.error };
  } catch (_) {
    // Refused, timed out, or answered by a proxy: to the reader these are all the same.
  } finally {
    clearTimeout(timer);
  }
  return { error: { code: 'no-answer', message: 'the dashboard does not answer' } };
}

// Asks for one address again and again. `value` is the last good answer, and `error` is set
// while the latest is not one.
export class Poll {
  constructor(answered = () => {}) {
    this.answered = answered;
    this.follow(null);
  }

  // Null stops it.
  follow(url) {
    if (url === this.url) return;
    Object.assign(this, { url, value: null, error: null, run: {} });
    if (url) this.ask(this.run);
  }

  async ask(run) {
    while (run === this.run) {
      const start = performance.now();
      const answer = await get(this.url);
      if (run !== this.run) return;
      Object.assign(this, { error: null }, answer);
      this.answered(answer);
      redraw();
      // What takes long to fetch, or is not being looked at, is fetched less often.
      const slow = answer.value ? Math.min(5 * (performance.now() - start), 10 * POLL_MS) : 0;
      const pause = Math.max(slow, document.hidden ? 10 * POLL_MS : POLL_MS);
      await pauseWhileUnchanged(pause);
    }
  }
}

// Ends early when the tab is shown or hidden.
function pauseWhileUnchanged(ms) {
  return new Promise(resolve => {
    const end = () => {
      clearTimeout(timer);
      document.removeEventListener('visibilitychange', end);
      resolve();
    };
    const timer = setTimeout(end, ms);
    document.addEventListener('visibilitychange', end);
  });
}
