/** Picks the stretch of time in which what a finding claims is strongest. */
import { largest } from './arrays.js';
import { claimOf } from './readings.js';
import { BUSY, INTERRUPTED, UNKNOWN, total } from './terms.js';

/** @typedef {import('./evidence.js').Symptom} Symptom */

const PLACES_TRIED = 33;
const NARROWING = 0.7;
const STEAL_NS = 10e9;
const LEAST_MISREPORT_NS = 5e9;
const PERIODS_SHOWN = 4.5;

/** @param {Track} track @param {number[]} terms @param {Span} span */
export function timeIn(track, terms, span) {
  return total(track.lane.sum(span), terms);
}

/**
 * The window of this width that has the highest score. Of equals, the middle one is furthest from
 * a program's start and end.
 * @param {Trace} trace @param {Span} within @param {number} width
 * @param {(span: Span) => number} score
 */
function bestWindow(trace, [from, to], width, score) {
  const windows = Array.from({ length: PLACES_TRIED }, (_, place) => {
    const offset = (place % 2 ? place + 1 : -place) / (2 * PLACES_TRIED - 2);
    const start = from + (to - from - width) * (0.5 + offset);
    return trace.around([start, start + width]);
  });
  return largest(windows, (span) => score(span) / (span[1] - span[0]))[0] || windows[0];
}

/**
 * Unless interrupts are the point, a slice counts once, however often they cut it.
 * @param {Track} track @param {Symptom} symptom @param {Span} span
 */
function isLegible({ lane }, { terms, intervals }, [start, end]) {
  const last = lane.indexAt(end);
  let index = lane.indexAt(start);
  for (let count = 0; count < intervals && index < last; count++) {
    index = terms === INTERRUPTED ? index + 1 : lane.next(index);
  }
  return index >= last;
}

/**
 * Narrows in on the worst part of the trace, until single slices can be told apart.
 * @param {Store} store @param {Track[]} tracks @param {Symptom} symptom
 * @param {(span: Span) => number} score
 */
export function worstWindow({ trace, narrowest }, tracks, symptom, score) {
  const least = trace.isOverview ? Math.max(narrowest, trace.length / 8) : narrowest;
  let window = trace.whole;
  for (let width = trace.length * NARROWING; width >= least; width *= NARROWING) {
    if (tracks.every((track) => isLegible(track, symptom, window))) break;
    window = bestWindow(trace, window, width, score);
  }
  return window;
}

/**
 * The longest gap, with as much again on each side.
 * @param {Trace} trace @param {Track} cpu
 */
export function aroundGap(trace, { lane }) {
  let [start, length] = [0, 0];
  lane.each(trace.whole, (index, ns) => {
    if (lane.term(index) === UNKNOWN && trace.states[lane.state(index)].lost && ns > length) {
      [start, length] = [lane.edge(index), ns];
    }
  });
  return length ? trace.around([start - length, start + 2 * length]) : trace.whole;
}

/**
 * Some seconds around the reading with the most steal.
 * @param {Trace} trace @param {Track} cpu
 */
export function aroundSteal(trace, cpu) {
  return bestWindow(trace, trace.whole, Math.min(trace.length, STEAL_NS), (span) => {
    const claim = claimOf([cpu], span);
    return claim ? claim.steal * (span[1] - span[0]) : 0;
  });
}

/**
 * Two beats, where /proc is furthest from the truth.
 * @param {Trace} trace @param {Track} track @param {Finding} finding
 */
export function aroundMisreport(trace, track, { evidence }) {
  const beats = 2 * Number(evidence.beat_ns) || Infinity;
  const width = Math.min(trace.length, Math.max(beats, LEAST_MISREPORT_NS));
  return bestWindow(trace, trace.whole, width, ([start, end]) => track.readings
    .filter((reading) => reading.end_ns > start && reading.end_ns <= end)
    .reduce((error, { end_ns, span_ns, claimed_ns }) => error + Math.abs(
      claimed_ns - timeIn(track, BUSY, trace.around([end_ns - span_ns, end_ns]))), 0));
}

/**
 * A few periods around the largest burst.
 * @param {Store} store @param {Finding} finding
 */
export function aroundSpike(store, { evidence: { start_ns, end_ns, period_ns } }) {
  const origin = Number(store.trace.description.start_ns);
  const middle = (Number(start_ns) + Number(end_ns)) / 2 - origin;
  const reach = PERIODS_SHOWN * Number(period_ns) / 2;
  return store.trace.around(store.fit([middle - reach, middle + reach]));
}
