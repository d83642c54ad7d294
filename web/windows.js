/** Picks a view of a finding's window in which single slices can be told apart. */
import { largest } from './arrays.js';
import { INTERRUPTED, total } from './terms.js';

/** @typedef {{terms: number[], intervals: number}} Symptom */

const PLACES_TRIED = 33;
const NARROWING = 0.7;

/** @param {Track} track @param {number[]} terms @param {Span} span */
export function timeIn(track, terms, span) {
  return total(track.lane.sum(span), terms);
}

/**
 * A view of this width with the window in its middle, as far as the trace allows.
 * @param {Store} store @param {Span} window @param {number} width
 */
export function centredOn(store, [start, end], width) {
  return store.trace.around(store.fit([(start + end - width) / 2, (start + end + width) / 2]));
}

/**
 * The view of this width that has the highest score. Of equals, the middle one is furthest from
 * a program's start and end.
 * @param {Trace} trace @param {Span} within @param {number} width
 * @param {(span: Span) => number} score
 */
function bestView(trace, [from, to], width, score) {
  const views = Array.from({ length: PLACES_TRIED }, (_, place) => {
    const offset = (place % 2 ? place + 1 : -place) / (2 * PLACES_TRIED - 2);
    const start = from + (to - from - width) * (0.5 + offset);
    return trace.around([start, start + width]);
  });
  return largest(views, score)[0] || views[0];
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
 * The window with as much again on each side; or if that is too crowded, the best part of it.
 * @param {Store} store @param {Span} window @param {Track[]} tracks @param {Symptom} symptom
 * @param {(span: Span) => number} score
 */
export function legibleView(store, window, tracks, symptom, score) {
  const { trace, narrowest } = store;
  const least = trace.isOverview ? Math.max(narrowest, trace.length / 8) : narrowest;
  const length = window[1] - window[0];
  const isClear = (/** @type {Span} */ span) =>
    tracks.every((track) => isLegible(track, symptom, span));
  const wide = centredOn(store, window, 3 * length);
  if (isClear(wide)) return wide;
  let view = centredOn(store, window, length);
  for (let width = length * NARROWING; width >= least && !isClear(view); width *= NARROWING) {
    view = bestView(trace, view, width, score);
  }
  return view;
}
