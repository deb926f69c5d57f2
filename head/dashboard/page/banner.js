// Says when the page cannot be taken at its word, since when, and why.

import { h } from './dom.js';
import { fleet } from './fleet.js';
import { SECOND, duration, moment, number } from './format.js';
import { now, staleSince, status } from './status.js';

// A stream that comes back sooner is not worth a banner.
const BRIEF_CUT = 3 * SECOND;

function outage() {
  const { value, error } = status;
  const since = staleSince();
  const shown = value ? 'This is the last that was known. ' : '';
  if (error && error.code === 'unreachable') {
    return {
      title: 'The dashboard has not reached the head', why: error.message,
      text: `${shown}The page fills in by itself when the head answers.`,
    };
  }
  if (error) {
    return {
      title: 'No contact with the dashboard', since,
      why: error.code !== 'no-answer' && error.message,
      text: `${shown}The head and the nodes may be well. The page keeps trying.`,
    };
  }
  return value && !value.connected && {
    title: 'The head has been away', since, why: value.problem,
    text: `${shown}Its absence stops no node, and the page catches up by itself.`,
  };
}

function cut() {
  return fleet.cutSince && now() - fleet.cutSince > BRIEF_CUT && {
    title: 'Nodes and deaths have not been updated', since: fleet.cutSince,
    text: 'The dashboard answers, but its event stream does not. It may have too many readers, ' +
      'or a proxy may be in the way. The page keeps trying.',
  };
}

function illness({ head }) {
  return !head.healthy && {
    title: 'The head is unhealthy', why: head.problem,
    text: 'It declares nobody dead until this is mended.',
  };
}

function hold({ hold, head }) {
  const limit = head.hold_limit_seconds;
  const patience = limit ? ` It waits up to ${duration(limit * SECOND)} for them.` : '';
  return hold && {
    title: 'Deaths have been on hold', since: Date.parse(hold.since), mild: true,
    text: `${number(hold.silent)} of ${number(hold.nodes)} nodes are silent, so the head ` +
      `suspects its own network.${patience}`,
  };
}

// The worst first.
export function troubles() {
  const { value } = status;
  return [outage() || cut(), value && illness(value), value && hold(value)].filter(Boolean);
}

export function banner() {
  return h('div', { id: 'banner', role: 'alert' }, troubles().map(trouble =>
    h('p.banner', { key: trouble.title, class: trouble.mild && 'mild' },
      h('strong', null, trouble.title, trouble.since ? [
        ` since ${moment(trouble.since)}`,
        // Or a screen reader would say it all again every second.
        h('span', { 'aria-hidden': 'true' }, ` (${duration(now() - trouble.since)})`),
      ] : null, '. '),
      trouble.text, trouble.why ? h('code', null, trouble.why) : null)));
}
