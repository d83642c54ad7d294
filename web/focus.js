/** A role or an edge of the wait graph, once it is chosen: its threads, its stacks and its time. */
import { largest } from './arrays.js';
import { showTimeline } from './moves.js';
import { longestSlices } from './slices.js';
import { ABSENT, BUSY, WITH_WORK, total } from './terms.js';
import { legibleView, timeIn } from './windows.js';

const INTERVALS = 40;
const MOST_WEIGHED = 4;
/** A role that is on a CPU for this share of its time opens on its samples. */
const BUSY_SHARE = 0.25;

/**
 * The part of its life in which it has most work, and whichever stacks tell most of it.
 * @param {Store} store @param {Role} role
 */
function pictureOfRole(store, { threads, sums, life }) {
  const { trace } = store;
  const busiest = largest(threads, (track) => 1 + total(track.lane.totals, WITH_WORK))
    .slice(0, MOST_WEIGHED);
  const { lane } = busiest[0];
  const view = legibleView(store, [lane.edge(lane.term(0) === ABSENT ? 1 : 0), lane.end], busiest,
    { terms: WITH_WORK, intervals: INTERVALS },
    (span) => busiest.reduce((sum, track) => sum + timeIn(track, WITH_WORK, span), 0));
  const isBusy = trace.profile.samples.count > 0 && total(sums, BUSY) >= BUSY_SHARE * life;
  return { view, slice: null, flame: isBusy ? 'cpu' : 'blocked' };
}

/**
 * Its longest wait, with as much again on each side.
 * @param {Store} store @param {Edge} edge
 */
function pictureOfEdge({ trace }, { role, has }) {
  if (trace.isOverview) return { view: trace.whole, slice: null };
  const [{ track, span: [start, end] }] = longestSlices(role.threads, trace.whole, has, 1);
  /** @type {Span} */
  const view = [2 * start - end, 2 * end - start];
  return { view, slice: { track, time: start, irq: false } };
}

/**
 * A second time lets it go.
 * @param {Timeline} timeline @param {string} key
 */
export function chooseFocus(timeline, key) {
  const { store } = timeline;
  const focus = store.trace.focusOf(key);
  if (!focus || key === store.now.focus) {
    store.jump({ focus: '' });
    return;
  }
  const picture = focus.edge ? pictureOfEdge(store, focus.edge) : pictureOfRole(store, focus.role);
  store.jump({ ...picture, focus: key, search: '', range: null, frame: '', lead: '',
    tab: store.now.tab === 'flame' ? 'flame' : 'stacks' });
  if (picture.slice) timeline.reveal(picture.slice);
  showTimeline();
}

/**
 * Underlines the chosen edge's waits in a thread's strip.
 * @param {Scene} scene @param {Track} track @param {import('./sampler.js').Sampler} sampler
 * @param {number} bottom
 */
export function drawFocus({ store, surface, palette }, track, { columns, indexes }, bottom) {
  const edge = store.focus && store.focus.edge;
  if (!edge || !store.finds(track)) return;
  for (let column = 0; column < indexes.length - 1; column++) {
    if (!edge.has(track.lane, indexes[column])) continue;
    surface.paint(columns.xs[column], columns.xs[column + 1], bottom - 3, bottom,
      palette.accentPixel);
  }
}
