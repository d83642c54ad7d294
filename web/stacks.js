/** A range's samples, or its blocked time, as a tree of frames. */
import { addTo } from './arrays.js';
import { BLOCKED, HELD_UP } from './terms.js';

/**
 * @typedef {{name: string, role: string, size: number, children: Map<string, Frame>}} Frame
 */

/** @param {Frame} parent @param {string} name @param {string} role @param {number} size */
function descend(parent, name, role, size) {
  const key = `${role} ${name}`;
  const child = parent.children.get(key) || { name, role, size: 0, children: new Map() };
  parent.children.set(key, child);
  child.size += size;
  return child;
}

/** @param {Trace} trace @param {Frame} frame @param {number | null} number @param {number} size */
function addStack(trace, frame, number, size) {
  if (number === null) return;
  const { stack, kernel_frames } = trace.description.stacks[number];
  for (let depth = stack.length - 1; depth >= 0; depth--) {
    frame = descend(frame, stack[depth], depth < kernel_frames ? 'kernel' : 'user', size);
  }
}

/**
 * Threads of one name share a branch.
 * @param {Frame} root @param {Track | undefined} track @param {number} size
 */
function addThread(root, track, size) {
  root.size += size;
  return descend(root, (track && track.who && track.who.comm) || '[no thread]', 'thread', size);
}

/** @returns {Frame} */
function newRoot() {
  return { name: 'all', role: 'thread', size: 0, children: new Map() };
}

/**
 * Each is weighted by its period. Those of the idle task are only counted.
 * @param {Trace} trace @param {import('./profile.js').Profile} profile @param {Span} span
 * @param {(track: Track) => boolean} isWanted
 */
export function sumSamples(trace, profile, span, isWanted) {
  const { states, threadByNumber } = trace;
  const wanted = threadByNumber.map(isWanted);

  let [samples, idle] = [0, 0];
  /** @type {Map<number, number>} */
  const weights = new Map();
  profile.samples.each(trace.forPoints(span), (state, thread, _cpu, amount) => {
    if (wanted[thread] === false) return;
    if (states[state].idle) idle += amount;
    else samples += amount;
  });
  profile.periods.each(trace.forPoints(span), (state, thread, _, amount) => {
    if (wanted[thread] === false || states[state].idle) return;
    addTo(weights, thread * states.length + state, amount);
  });
  const root = newRoot();
  for (const [key, weight] of weights) {
    const frame = addThread(root, threadByNumber[Math.floor(key / states.length)], weight);
    addStack(trace, frame, states[key % states.length].stack, weight);
  }
  return { root, samples, idle };
}

/**
 * A sleep without a stack of its own is shared out as its site's time is over the whole trace.
 * @param {Trace} trace @param {Span} span @param {(track: Track) => boolean} isWanted
 * @param {boolean} onlyStalls
 */
export function sumSleeps(trace, span, isWanted, onlyStalls) {
  const root = newRoot();
  const terms = onlyStalls ? HELD_UP : BLOCKED;
  let inferred = 0;
  for (const track of trace.threads.filter(isWanted)) {
    const { lane } = track;
    /** @type {Map<number, number>} */
    const byState = new Map();
    lane.each(span, (index, ns) => {
      if (terms.includes(lane.term(index))) addTo(byState, lane.state(index), ns);
    });
    for (const [number, ns] of byState) {
      const state = trace.states[number];
      const site = /** @type {Site} */ (trace.siteOf(state));
      const role = site.held_up_by ? 'stalled' : 'asleep';
      const frame = descend(addThread(root, track, ns), site.reason, role, ns);
      const shares = state.stack === null ? site.shares : [{ stack: state.stack, blocked_ns: 1 }];
      const whole = shares.reduce((sum, share) => sum + share.blocked_ns, 0);
      for (const { stack, blocked_ns } of shares) {
        addStack(trace, frame, stack, ns * (blocked_ns / whole));
        if (stack !== state.stack) inferred += ns * (blocked_ns / whole);
      }
    }
  }
  return { root, inferred };
}
