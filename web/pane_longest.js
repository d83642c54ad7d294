/** The longest waits and slices that touch the range, each a click from its place. */
import { button, element } from './dom.js';
import { goToSlice } from './moves.js';
import { noSlices } from './pane_slice.js';
import { isOnCpu, lengthOf, longestSlices } from './slices.js';
import { ASLEEP, HELD_UP, WAITING } from './terms.js';

const MOST_LISTED = 10;
/** @type {{name: string, has: IntervalTest}[]} */
const LISTS = [
  { name: 'Waits for a CPU', has: (lane, index) => WAITING.includes(lane.term(index)) },
  { name: 'Lock, I/O, memory', has: (lane, index) => HELD_UP.includes(lane.term(index)) },
  { name: 'Other sleeps', has: (lane, index) => lane.term(index) === ASLEEP },
  { name: 'Slices on a CPU', has: (lane, index) => isOnCpu(lane.term(index)) },
];

/** @param {Timeline} timeline */
export function longestPane(timeline) {
  const { store } = timeline;
  const { trace, focus } = store;
  if (trace.isOverview) return noSlices(store);
  const threads = trace.threads.filter((track) => store.counts(track));
  const lists = (focus && focus.edge ? [focus.edge] : LISTS).map(({ name, has }) => {
    const items = longestSlices(threads, store.summed, has, MOST_LISTED).map(({ track, span }) =>
      button('', () => goToSlice(timeline, { track, time: span[0], irq: false }),
        element('span.share', lengthOf(trace, span)), element('span.what', track.name)));
    return items.length > 0 && element('div.list', element('h3', name), ...items);
  });
  return [lists.some(Boolean) ? element('div.longest', ...lists)
    : element('p.empty', 'None of these threads has a known slice or wait here.')];
}
