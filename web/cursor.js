/**
 * The keyboard among the rows. The focus stays on their scroller, since labels come and go, and a
 * cursor marks the row that the keys act on.
 */
import { clamp } from './arrays.js';
import { isIrq, spanOf } from './slices.js';
import { ABSENT } from './terms.js';

const PANNED = 0.1;

/**
 * The slice after or before the chosen one. On another track it is the one at the same time.
 * @param {Store} store @param {Track} track @param {boolean} irq @param {number} way 1 or -1
 * @returns {Choice | null}
 */
function neighbour({ now: { slice, view } }, track, irq, way) {
  const { lane } = track;
  const fits = (/** @type {number} */ at) =>
    (irq ? isIrq(lane.term(at)) : lane.term(at) !== ABSENT);
  const [start, end] = slice ? spanOf(slice) : [NaN, NaN];
  const time = start < view[1] && end > view[0] ? Math.max(start, view[0])
    : (view[0] + view[1]) / 2;
  let index = Math.min(lane.indexAt(time), lane.count - 1);
  if (slice && slice.track === track && slice.irq === irq && lane.edge(index + 1) > start &&
      lane.edge(index) < end) {
    index = irq ? index + way : way > 0 ? lane.next(index) : lane.head(index) - 1;
  }
  while (index >= 0 && index < lane.count && !fits(index)) index += way;
  if (index < 0 || index >= lane.count) return null;
  return { track, time: lane.edge(irq ? index : lane.head(index)), irq };
}

/** @param {Store} store @param {Row} row @param {number} way */
function stepAlong(store, { kind, tracks }, way) {
  if (store.trace.isOverview || tracks.length !== 1) {
    store.pan(way * PANNED);
    return;
  }
  const slice = neighbour(store, tracks[0], kind === 'irqs', way);
  if (!slice) return;
  const [[start, end], [from, to]] = [spanOf(slice), store.now.view];
  if (start >= to) store.pan((start - from) / (to - from) - 0.5);
  else if (end <= from) store.pan((end - from) / (to - from) - 0.5);
  store.set({ slice, tab: 'slice' });
}

/** @param {Timeline} timeline */
export function attachCursor(timeline) {
  const { scroller, store } = timeline;
  scroller.addEventListener('focus', () => timeline.redraw());
  scroller.addEventListener('keydown', (event) => {
    const { rows } = timeline.layout;
    const row = timeline.cursorRow;
    if (!row || event.ctrlKey || event.metaKey || event.altKey) return;
    const onScreen = timeline.rowIndexAt(scroller.clientHeight) - timeline.rowIndexAt(0);
    const by = (/** @type {number} */ places) => () =>
      timeline.moveCursor(rows[clamp(rows.indexOf(row) + places, 0, rows.length - 1)]);
    /** @type {Record<string, () => void>} */
    const acts = {
      ArrowUp: by(-1), ArrowDown: by(1), PageUp: by(-onScreen), PageDown: by(onScreen),
      Home: by(-rows.length), End: by(rows.length),
      ArrowLeft: () => stepAlong(store, row, -1),
      ArrowRight: () => stepAlong(store, row, 1),
      Enter: () => timeline.toggle(row),
    };
    if (!acts[event.key]) return;
    event.preventDefault();
    acts[event.key]();
  });
}
