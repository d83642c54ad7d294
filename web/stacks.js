/** A range's samples, or its waits, by stack. The flame graph and the list of stacks show them. */
import { addTo } from './arrays.js';
import { commandLine } from './commands.js';
import { choices, element } from './dom.js';
import { count, counted, duration, percent, quoted } from './format.js';
import { BLOCKED, BUSY, HELD_UP, WAITING, total } from './terms.js';

/**
 * @typedef {object} StackSum
 * @property {Track | undefined} track @property {number | null} stack @property {number} size
 * @property {number | null} state of a wait
 * @typedef {object} StackSums
 * @property {StackSum[]} sums @property {(size: number) => string} spell
 * @property {import('./dom.js').Child[]} notes
 */

const KINDS = { cpu: 'On CPU', stalled: 'Lock, I/O, memory', blocked: 'All blocked',
  queued: 'Waiting for a CPU' };
/** @type {Record<string, number[]>} */
const TERMS_OF_KIND = { stalled: HELD_UP, blocked: BLOCKED, queued: WAITING };

/** @param {StackSum[]} sums */
export function sizeOf(sums) { return sums.reduce((whole, { size }) => whole + size, 0); }

/**
 * Each is weighted by its period. Those of the idle task are only counted.
 * @param {Store} store @param {Profile} profile @returns {StackSums}
 */
function sumSamples(store, profile) {
  const { states, threadByNumber, profiles } = store.trace;
  const wanted = threadByNumber.map((track) => store.finds(track));
  const span = store.trace.forPoints(store.summed);
  let [samples, idle] = [0, 0];
  /** @type {Map<number, number>} */
  const weights = new Map();
  profile.samples.each(span, (state, thread, _cpu, amount) => {
    if (wanted[thread] === false) return;
    if (states[state].idle) idle += amount;
    else samples += amount;
  });
  profile.periods.each(span, (state, thread, _, amount) => {
    if (wanted[thread] === false || states[state].idle) return;
    addTo(weights, thread * states.length + state, amount);
  });
  const sums = Array.from(weights, ([key, size]) => ({ size, state: null,
    track: threadByNumber[Math.floor(key / states.length)],
    stack: states[key % states.length].stack }));
  const whole = sizeOf(sums);
  const note = samples || idle ? `${counted(samples, 'sample')} of ${profile.name}` +
      (idle ? `, without the ${count(idle)} of the idle task` : '')
    : profile.samples.count ? 'No samples here.' : 'This trace has no samples.';
  const command = profiles.length > 1 ? `profile -e ${quoted(profile.name)}` : 'profile';
  const threads = sums.flatMap(({ track }) => track || []);
  return { sums, spell: (size) => percent(size / whole),
    notes: [element('span.note', note), samples > 0 && commandLine(store, command, threads)] };
}

/**
 * A sleep without a stack of its own is shared out as its site's time is over the whole trace.
 * @param {Store} store @param {IntervalTest} isWanted @returns {StackSums}
 */
function sumWaits(store, isWanted) {
  const { trace } = store;
  /** @type {StackSum[]} */
  const sums = [];
  let inferred = 0;
  for (const track of trace.threads.filter((each) => store.counts(each))) {
    const { lane } = track;
    /** @type {Map<number, number>} */
    const byState = new Map();
    lane.each(store.summed, (index, ns) => {
      if (isWanted(lane, index)) addTo(byState, lane.state(index), ns);
    });
    for (const [state, ns] of byState) {
      const own = trace.states[state].stack;
      const site = trace.siteOf(trace.states[state]);
      const shares = own === null && site ? site.shares : [{ stack: own, blocked_ns: 1 }];
      const whole = shares.reduce((sum, share) => sum + share.blocked_ns, 0);
      for (const { stack, blocked_ns } of shares) {
        sums.push({ track, stack, state, size: ns * (blocked_ns / whole) });
        if (stack !== own) inferred += ns * (blocked_ns / whole);
      }
    }
  }
  const isBlind = !trace.sees('sites') && !trace.sees('stacks');
  const note = isBlind ? 'This trace has no stacks, and may not tell why a thread sleeps.'
    : !sums.length ? 'No such waits here.'
    : !trace.sees('stacks') ? 'This trace has no stacks.'
    : inferred > 0 &&
      `${percent(inferred / sizeOf(sums))} of this time has a stack inferred from its wait site`;
  return { sums, spell: duration, notes: [note && element('span.note', note)] };
}

/**
 * The chosen one, or else the one that tells most of the whole trace, whatever is selected.
 * @param {Store} store
 */
function kindOf({ trace, now: { flame } }) {
  if (!trace.hasSchedule) return 'cpu';
  if (Object.keys(KINDS).includes(flame)) return flame;
  const [busy, heldUp] = [BUSY, HELD_UP].map((terms) => trace.threads.reduce(
    (sum, { inScope, lane }) => sum + (inScope ? total(lane.totals, terms) : 0), 0));
  if (trace.profile.samples.count && busy >= heldUp) return 'cpu';
  return heldUp ? 'stalled' : 'blocked';
}

/**
 * With the buttons that choose what is summed, and the notes on it.
 * @param {Store} store
 */
export function sumStacks(store) {
  const { trace, focus, profile } = store;
  const [edge, kind] = [focus && focus.edge, kindOf(store)];
  const { sums, spell, notes } = edge ? sumWaits(store, edge.has)
    : kind === 'cpu' ? sumSamples(store, profile)
    : sumWaits(store, (lane, index) => TERMS_OF_KIND[kind].includes(lane.term(index)));
  const events = Object.fromEntries(trace.profiles.filter(({ samples }) => samples.count)
    .map(({ name }) => [name, name]));
  const options = element('div.options',
    edge ? element('b', `${duration(sizeOf(sums))} ${edge.name}`)
    : trace.hasSchedule && choices(KINDS, kind, (flame) => store.set({ flame, frame: '' })),
    !edge && kind === 'cpu' && Object.keys(events).length > 1 &&
      choices(events, profile.name, (event) => store.set({ event })),
    ...notes);
  return { sums, spell, options };
}
