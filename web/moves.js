/** Changes of view that both a key or a click, and a button, can ask for. */
import { byId } from './dom.js';
import { spanOf, wakerOfChoice } from './slices.js';

/** A slice narrower than this share of the view is hard to find. */
const LEAST_SHARE = 1 / 200;

/** @param {Span} span @param {number} share of its length, on each side @returns {Span} */
function padded([start, end], share) {
  return [start - share * (end - start), end + share * (end - start)];
}

/** @param {Store} store */
export function zoomToChosen(store) {
  const { range, slice } = store.now;
  if (range) store.jump({ view: padded(range, 0.05) });
  else if (slice) store.jump({ view: padded(spanOf(slice), 0.5) });
}

/** @param {Store} store @param {Span | null} range */
export function selectRange(store, range) {
  store.set({ range, tab: store.now.tab === 'slice' ? 'ledger' : store.now.tab });
}

/** In a narrow window the timeline is below the answer. */
export function showTimeline() {
  byId('work').scrollIntoView({ block: 'end' });
}

/**
 * Chooses a slice, and zooms to it.
 * @param {Timeline} timeline @param {Choice} slice
 */
export function goToSlice(timeline, slice) {
  timeline.store.jump({ slice, tab: 'slice', view: padded(spanOf(slice), 0.5) });
  timeline.reveal(slice);
}

/**
 * Chooses the waker's slice, and brings the wake-up into view.
 * @param {Timeline} timeline
 */
export function followWaker(timeline) {
  const { store } = timeline;
  const { slice, view } = store.now;
  const waker = slice && !store.trace.isOverview && wakerOfChoice(store.trace, slice);
  if (!waker || !waker.choice) return;
  const [start, end] = spanOf(waker.choice);
  const width = Math.min(view[1] - view[0], (end - start) / LEAST_SHARE);
  const stays = width === view[1] - view[0] && waker.time > view[0] && waker.time < view[1];
  store.jump({ slice: waker.choice, tab: 'slice',
    view: stays ? view : [waker.time - width / 2, waker.time + width / 2] });
  timeline.origin = slice;
  timeline.reveal(waker.choice);
}
