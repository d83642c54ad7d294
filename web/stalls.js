/** Stalls: their marks on the timeline, and the pane that has their parts. */
import { largest } from './arrays.js';
import { button, element } from './dom.js';
import { duration, percent, seconds } from './format.js';
import { stackList } from './frames.js';

const MARK_HEIGHT = 5;
const LEAST_MARK_PIXELS = 7;

/** @param {Stall} stall @returns {Span} */
function spanOf({ start_ns, duration_ns }) { return [start_ns, start_ns + duration_ns]; }

/**
 * A short one is widened, so that it can be seen and hit at any zoom.
 * @param {Surface} surface @param {Stall} stall
 */
function markOf(surface, stall) {
  const [left, right] = spanOf(stall).map((time) => surface.xOf(time));
  const spare = Math.max(0, LEAST_MARK_PIXELS - (right - left)) / 2;
  return [Math.max(0, left - spare), Math.min(surface.width, right + spare)].map(Math.round);
}

/** @param {Trace} trace @param {Track} track */
function stallsOf({ description: { stalls } }, { who }) {
  return stalls.filter(({ tid }) => who && who.tid === tid);
}

/**
 * Along the top of a thread's strip; without a track, those of all threads.
 * @param {Scene} scene @param {Track | null} track @param {number} top
 */
export function drawStalls({ surface, palette, store: { trace } }, track, top) {
  for (const stall of track ? stallsOf(trace, track) : trace.description.stalls) {
    const [left, right] = markOf(surface, stall);
    if (left >= right) continue;
    surface.box(palette.paper, left, top, right - left, MARK_HEIGHT + 1);
    surface.box(palette.critical, left, top, right - left, MARK_HEIGHT);
  }
}

/**
 * The longest whose mark is there.
 * @param {Timeline} timeline @param {number} x @param {number} y
 */
export function stallAt(timeline, x, y) {
  const row = timeline.layout.rows[timeline.rowIndexAt(y)];
  if (!row || row.kind !== 'strip' || y + timeline.scroller.scrollTop > row.top + MARK_HEIGHT + 1) {
    return undefined;
  }
  return stallsOf(timeline.store.trace, row.tracks[0]).find((stall) => {
    const [left, right] = markOf(timeline.tracks, stall);
    return left <= x && x < right;
  });
}

/** @param {Store} store @param {Stall} stall */
export function chooseStall(store, stall) {
  store.set({ stall: String(store.trace.description.stalls.indexOf(stall) + 1), tab: 'stalls' });
}

/** @param {Timeline} timeline @param {Stall} stall */
function zoomTo(timeline, stall) {
  const { store } = timeline;
  const [start, end] = spanOf(stall);
  const track = store.trace.threads.find(({ who }) => who && who.tid === stall.tid);
  store.jump({ view: [start - stall.duration_ns / 2, end + stall.duration_ns / 2] });
  chooseStall(store, stall);
  if (track) timeline.reveal({ track, time: start, irq: false });
}

/** @param {Trace} trace @param {Stall} stall */
function partsOf(trace, { title, habit, start_ns, duration_ns, parts }) {
  const [main] = largest(parts, ({ ns, stack }) => (stack === null ? 0 : ns));
  return element('div', element('h3', `${title}, from ${seconds(start_ns)} s`),
    habit && element('p.note', habit.trim()),
    element('table.parts', element('tbody', ...parts.map((part) => element('tr',
      element('td', `+${duration(part.start_ns - start_ns)}`), element('td', duration(part.ns)),
      element('td', percent(part.ns / duration_ns)), element('td', part.text))))),
    main ? stackList(trace, 'Stack of the largest part that has one', main.stack) : null);
}

/** @param {Timeline} timeline */
export function stallsPane(timeline) {
  const { trace, now } = timeline.store;
  const { stalls } = trace.description;
  const chosen = stalls[Number(now.stall) - 1] || stalls[0];
  const items = stalls.map((stall) => {
    const item = button('', () => zoomTo(timeline, stall),
      `${stall.title}, at ${(stall.start_ns / 1e9).toFixed(3)} s`);
    item.title = 'Zoom to it';
    item.setAttribute('aria-current', String(stall === chosen));
    return item;
  });
  return [element('div.stalls', element('div.list', ...items), partsOf(trace, chosen))];
}
