/** What is known of one slice or wait, from its neighbours on the tracks. */
import { bisect } from './arrays.js';
import { duration } from './format.js';
import { BLOCKED, HARDIRQ, Kind, SOFTIRQ, TERM_NAMES, UNKNOWN, WAITING } from './terms.js';

/** @param {number} term */
export function isOnCpu(term) { return term <= SOFTIRQ; }

/** @param {number} term */
export function isBlocked(term) { return BLOCKED.includes(term); }

/** @param {number} term */
export function isWaiting(term) { return WAITING.includes(term); }

/** @param {number} term */
export function isIrq(term) { return term === HARDIRQ || term === SOFTIRQ; }

/** @param {Choice} choice @returns {Span} */
export function spanOf({ track: { lane }, time, irq }) {
  const index = lane.indexAt(time);
  return irq ? [lane.edge(index), lane.edge(index + 1)] : lane.slice(index);
}

/**
 * What touches an edge of the page may go on beyond it.
 * @param {Trace} trace @param {Span} span
 */
export function lengthOf(trace, [start, end]) {
  return `${start === 0 || end === trace.length ? 'at least ' : ''}${duration(end - start)}`;
}

/**
 * The thread whose slice this is, on whichever track.
 * @param {Trace} trace @param {Track} track @param {number} index
 */
export function ownerOf(trace, track, index) {
  if (track.who) return track;
  const number = track.lane.other(index);
  return number ? trace.threadByNumber[number] : null;
}

/** @param {State} state */
export function irqName({ irq, irq_number }) {
  return irq || (irq_number === null ? 'an interrupt' : `interrupt ${irq_number}`);
}

/**
 * A few words for the slice around this interval.
 * @param {Trace} trace @param {Track} track @param {number} index
 */
export function labelOf(trace, track, index) {
  const { lane } = track;
  const state = trace.states[lane.state(index)];
  const term = lane.term(index);
  if (!track.who) {
    const owner = ownerOf(trace, track, index);
    if (owner) return owner.name;
    const own = [lane.head(index), lane.next(index) - 1].map((each) => lane.term(each));
    return own.includes(UNKNOWN) || term === UNKNOWN ? 'unknown' : 'idle';
  }
  if (isOnCpu(term)) return `on CPU ${lane.other(index) - 1}`;
  const site = trace.siteOf(state);
  if (!site) return TERM_NAMES[term];
  const what = state.object || (site.call !== site.reason && site.call);
  return [site.reason === 'other' ? 'blocked' : site.reason, what].filter(Boolean).join(' · ');
}

/**
 * The sleep that this interval of a thread is part of or comes after, or -1 if it comes after a
 * preemption.
 * @param {Track} thread @param {number} index
 */
export function sleepBefore({ lane }, index) {
  if (isBlocked(lane.term(index))) {
    while (isBlocked(lane.term(index + 1)) && !lane.other(index)) index++;
    return index;
  }
  let before = lane.head(index) - 1;
  while (before >= 0 && isWaiting(lane.term(before))) before--;
  return before >= 0 && isBlocked(lane.term(before)) ? before : -1;
}

/**
 * Who ended a sleep, and where to find them if they have a track; null if nobody was seen to.
 * @param {Trace} trace @param {Track} thread @param {number} sleep
 * @returns {{name: string, time: number, choice: Choice | null} | null}
 */
export function wakerOf(trace, { lane }, sleep) {
  const time = lane.edge(sleep + 1);
  const state = trace.states[lane.state(sleep)];
  const moments = [Math.max(0, time - 1), time];
  if (lane.other(sleep)) {
    const track = trace.threadByNumber[lane.other(sleep)];
    const at = moments.find((each) => isOnCpu(track.lane.term(track.lane.indexAt(each))));
    const choice = at === undefined ? null : { track, time: at, irq: false };
    return { name: track.name, time, choice };
  }
  if (state.irq === null) return null;
  // The ledger names the interrupt, not its CPU, so it is followed only if one CPU was in it.
  const found = trace.cpus.flatMap((track) => moments.filter((at) => {
    const index = track.lane.indexAt(at);
    const there = trace.states[track.lane.state(index)];
    return isIrq(track.lane.term(index)) && there.irq === state.irq &&
      there.irq_number === state.irq_number;
  }).slice(0, 1).map((at) => ({ track, time: at, irq: true })));
  return { name: irqName(state), time, choice: found.length === 1 ? found[0] : null };
}

/**
 * The waker of the chosen slice or wait.
 * @param {Trace} trace @param {Choice} choice
 */
export function wakerOfChoice(trace, { track, time, irq }) {
  const thread = irq ? null : ownerOf(trace, track, track.lane.indexAt(time));
  const sleep = thread ? sleepBefore(thread, thread.lane.indexAt(time)) : -1;
  return thread && sleep >= 0 ? wakerOf(trace, thread, sleep) : null;
}

/**
 * How a thread's slice ended, or null.
 * @param {Trace} trace @param {Track} thread @param {number} end
 */
export function endingOf(trace, thread, end) {
  /** @type {string[]} */
  const endings = [];
  trace.episodes.each([end, end + 1], (state, who) => {
    const { kind, ending } = trace.states[state];
    if (who === thread.number && kind === Kind.SLICE) endings.push(String(ending));
  });
  return endings.length ? endings[0] : null;
}

/**
 * The longest of a kind that touch a span, whole, and longest first.
 * @param {Track[]} threads @param {Span} span @param {IntervalTest} isWanted @param {number} most
 */
export function longestSlices(threads, [start, end], isWanted, most) {
  /** @type {{track: Track, span: Span, ns: number}[]} */
  const longest = [];
  for (const track of threads) {
    const { lane } = track;
    const first = lane.head(lane.indexAt(start));
    for (let index = first, next; index < lane.count && lane.edge(index) < end; index = next) {
      next = lane.next(index);
      const ns = lane.edge(next) - lane.edge(index);
      if (longest.length === most && ns <= longest[most - 1].ns) continue;
      if (!isWanted(lane, index)) continue;
      longest.splice(bisect(0, longest.length, (at) => longest[at].ns >= ns), 0,
        { track, span: lane.slice(index), ns });
      longest.splice(most);
    }
  }
  return longest;
}
