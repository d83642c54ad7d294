/** The chosen slice, wait or interrupt: its reason, its stack and its waker. */
import { addTo, largest } from './arrays.js';
import { wayToDetail } from './commands.js';
import { button, element } from './dom.js';
import { counted, duration, percent, seconds } from './format.js';
import { stackList } from './frames.js';
import { followWaker } from './moves.js';
import {
  endingOf, irqName, isBlocked, isOnCpu, isWaiting, labelOf, lengthOf, ownerOf, spanOf,
  wakerOfChoice,
} from './slices.js';
import { sayTenants } from './tenants.js';
import { INTERRUPTED, RUNNING, TERM_KEYS, TERM_NAMES, THROTTLED, UNKNOWN, total } from './terms.js';

/**
 * @typedef {Record<string, import('./dom.js').Child>} Facts
 * @typedef {{title: string, term: number, facts: Facts, stack?: number | null,
 *   stackTitle?: string}} Account
 */

const MOST_STAYS = 4;

/** @param {Trace} trace @param {Track} thread @param {number} index @returns {Account} */
function accountForSleep(trace, { lane }, index) {
  const state = trace.states[lane.state(index)];
  const site = /** @type {Site} */ (trace.siteOf(state));
  const owner = trace.owners[lane.state(index)];
  const [likeliest] = site.shares;
  const share = likeliest.blocked_ns / site.shares.reduce((sum, each) => sum + each.blocked_ns, 0);
  return { title: 'is blocked', term: lane.term(index),
    facts: { 'Reason': site.reason, 'Call': site.call, 'On': state.object,
      'Held by': owner ? owner.name : state.owner > 0 && `thread ${state.owner}` },
    stack: state.stack === null ? likeliest.stack : state.stack,
    stackTitle: state.stack === null
      ? `Stack, inferred: it has ${percent(share)} of the time at this wait site` : 'Stack' };
}

/** @param {Trace} trace @param {Track} thread @param {number} index @returns {Account} */
function accountForWait(trace, thread, index) {
  const { lane } = thread;
  const span = lane.slice(index);
  const isThrottled = lane.term(index) === THROTTLED;
  /** @type {string[]} */
  const stays = [];
  lane.each(span, (piece, ns) => {
    const cpu = lane.other(piece) ? `CPU ${lane.other(piece) - 1}` : 'a CPU';
    stays.push(ns < span[1] - span[0] ? `${cpu} (${duration(ns)})` : cpu);
  });
  if (stays.length > MOST_STAYS) stays.splice(1, stays.length - 2, `${stays.length - 2} others`);
  const cause = isThrottled ? "its cgroup's quota is used up"
    : endingOf(trace, thread, span[0]) === 'preempted' && 'preempted';
  return { title: `is ${TERM_NAMES[lane.term(index)]}`, term: lane.term(index),
    stack: trace.states[lane.state(index)].stack, stackTitle: 'Stack as it left the CPU',
    facts: {
      'Reason': [cause, `runnable, and waiting for ${stays.join(', then ')}`]
        .filter(Boolean).join('; '),
      // Whoever ran while it was throttled took nothing from it.
      [stays.length > 1 ? 'Those CPUs ran' : 'That CPU ran']:
        !isThrottled && sayTenants(trace, thread, span),
    } };
}

/** @param {Trace} trace @param {Track} thread @param {number} index @returns {Account} */
function accountForRun(trace, thread, index) {
  const { lane } = thread;
  const [span, after] = [lane.slice(index), lane.next(index)];
  const interrupted = total(lane.sum(span), INTERRUPTED);
  const ending = endingOf(trace, thread, span[1]);
  /** @type {Account} */
  const account = { title: `runs on CPU ${lane.other(index) - 1}`, term: RUNNING, facts: {
    'Interrupted': interrupted > 0 &&
      `${duration(interrupted)}, ${percent(interrupted / (span[1] - span[0]))}`,
    'Ends': ending === 'blocked' && isBlocked(lane.term(after))
      ? `blocked: ${labelOf(trace, thread, after)}` : ending || 'beyond what the trace shows',
  } };
  /** @type {Map<number | null, number>} */
  const samples = new Map();
  trace.profile.samples.each(span, (state, who) => {
    if (who === thread.number) addTo(samples, trace.states[state].stack, 1);
  });
  const [commonest] = largest(samples, ([, times]) => times);
  if (commonest) {
    const all = [...samples.values()].reduce((sum, times) => sum + times);
    return { ...account, stack: commonest[0],
      stackTitle: `Stack of ${commonest[1]} of its ${counted(all, 'sample')}` };
  }
  const next = isBlocked(lane.term(after)) ? accountForSleep(trace, thread, after) : null;
  if (next) {
    return { ...account, stack: next.stack, stackTitle: `Then it blocks. ${next.stackTitle}` };
  }
  return isWaiting(lane.term(after)) ? { ...account, stack: trace.states[lane.state(after)].stack,
    stackTitle: 'Stack as it left the CPU' } : account;
}

/** @param {Trace} trace @param {Choice} choice @returns {[Track, Account]} */
function accountFor(trace, { track, time, irq }) {
  const at = track.lane.indexAt(time);
  const state = trace.states[track.lane.state(at)];
  const thread = ownerOf(trace, track, at);
  if (irq) {
    return [track, { title: `handles ${irqName(state)}`, term: track.lane.term(at), facts: {
      'Kind': `${TERM_NAMES[track.lane.term(at)]} ${state.irq_number}`,
      'On top of': labelOf(trace, track, at) } }];
  }
  const owner = thread || track;
  const index = owner.lane.indexAt(time);
  const term = owner.lane.term(index);
  if (thread && isOnCpu(term)) return [owner, accountForRun(trace, owner, index)];
  if (isBlocked(term)) return [owner, accountForSleep(trace, owner, index)];
  if (isWaiting(term)) return [owner, accountForWait(trace, owner, index)];
  const title = labelOf(trace, owner, index);
  const why = state.lost ? 'events were lost' : 'the trace cannot vouch for this time';
  return [owner, { title: `is ${title}`, term: title === 'unknown' ? UNKNOWN : term,
    facts: { 'Reason': title === 'unknown' && why } }];
}

/** @param {Store} store */
export function noSlices({ trace, now: { view } }) {
  return [element('p.empty', 'An overview has no single slices. ',
    ...wayToDetail(trace, 'this view', trace.around(view)))];
}

/** @param {Timeline} timeline */
export function slicePane(timeline) {
  const { trace, now: { slice } } = timeline.store;
  if (trace.isOverview) return noSlices(timeline.store);
  if (!slice) {
    return [element('p.empty', 'Click a slice, or press T and then the arrow keys, to see its ' +
      'reason, stack and waker.')];
  }
  const [owner, account] = accountFor(trace, slice);
  const [start, end] = spanOf(slice);
  const waker = wakerOfChoice(trace, slice);
  /** @type {Facts} */
  const facts = {
    'Length': `${lengthOf(trace, [start, end])}, from ${seconds(start)} s` +
      `${start === 0 ? " (the page's start)" : ''} to ${seconds(end)} s` +
      `${end === trace.length ? " (the page's end)" : ''}`,
    ...account.facts,
    'Woken by': waker && element('span', waker.name,
      waker.choice && button('.follow', () => followWaker(timeline), 'Follow the waker')),
    'Process': owner.who && owner.who.pid !== null && `${owner.who.program}[${owner.who.pid}]`,
    'Cgroup': owner.who && owner.who.cgroup,
  };
  return [element('div.slice', element('div',
    element('h3', element(`i.swatch.${TERM_KEYS[account.term]}`), `${owner.name} ${account.title}`),
    element('dl', ...Object.entries(facts).flatMap(([name, value]) =>
      (value ? [element('dt', name), element('dd', value)] : [])))),
  stackList(trace, account.stackTitle || '', account.stack ?? null))];
}
