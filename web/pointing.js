/** What is under the pointer: the slice that a click would choose, and the words for a tooltip. */
import { bisect, clamp, largest } from './arrays.js';
import { element, keyed } from './dom.js';
import { claimEdges, loadEdges } from './draw_load.js';
import { duration, percent } from './format.js';
import { shareOf } from './labels.js';
import { claimOf } from './readings.js';
import { irqName, isIrq, labelOf, lengthOf, spanOf } from './slices.js';
import { stallAt } from './stalls.js';
import {
  ABSENT, BUSY, LEAST_UNKNOWN, TERM_KEYS, TERM_NAMES, UNKNOWN, spellShare,
} from './terms.js';

/** How near an interrupt a click must be, and how wide a slice is before it is named. */
const NEAR_PIXELS = 3;

/** @param {Timeline} timeline @param {number} x @param {number} y @returns {Choice | null} */
export function choiceAt(timeline, x, y) {
  const { tracks: surface, store: { trace } } = timeline;
  const row = timeline.layout.rows[timeline.rowIndexAt(y)];
  if (!row || (row.kind !== 'strip' && row.kind !== 'irqs')) return null;
  const [track] = row.tracks;
  const { lane } = track;
  const time = clamp(Math.floor(surface.timeOf(x)), 0, trace.length - 1);
  const here = lane.indexAt(time);
  if (row.kind === 'strip') return lane.term(here) === ABSENT ? null : { track, time, irq: false };
  const reach = NEAR_PIXELS * surface.nsPerPixel;
  for (let away = 0; ; away++) {
    const near = [here - away, here + away].filter((index) => index >= 0 && index < lane.count &&
      lane.edge(index) < time + reach && lane.edge(index + 1) > time - reach);
    const found = near.find((index) => isIrq(lane.term(index)));
    if (found !== undefined) return { track, time: lane.edge(found), irq: true };
    if (!near.length) return null;
  }
}

/** @param {number[]} edges @param {number} time @returns {Span} */
function spanAround(edges, time) {
  const after = bisect(1, edges.length - 1, (index) => edges[index] <= time);
  return [edges[after - 1], edges[after]];
}

/** @param {Timeline} timeline @param {Row} row @param {number} x */
function tellLoad({ tracks: surface, store: { trace } }, { label, tracks }, x) {
  const [span, read] = [loadEdges, claimEdges].map((edgesOf) =>
    spanAround(edgesOf(trace, surface, tracks), surface.timeOf(x)));
  const claim = claimOf(tracks, read);
  const isSame = read[0] === span[0] && read[1] === span[1];
  const over = claim && !isSame ? `, over ${duration(claim.to - claim.from)}` : '';
  const unknown = shareOf(tracks, [UNKNOWN], span);
  const busy = spellShare(shareOf(tracks, BUSY, span), unknown);
  return [element('b', `${label}, over ${duration(span[1] - span[0])}`),
    busy !== 'unknown' && element('p', `truly ${busy} busy`),
    unknown >= LEAST_UNKNOWN && element('p', `${percent(unknown)} unknown`),
    claim && element('p', `top says ${percent(claim.busy)}${over}`),
    claim && claim.steal > 0 && element('p', `steal ${percent(claim.steal)}${over}`)];
}

/** @param {Timeline} timeline @param {Track} track @param {number} x */
function tellMixture({ tracks: surface, store: { trace } }, track, x) {
  const span = trace.around([surface.timeOf(x), surface.timeOf(x + 1)]);
  const sums = track.lane.sum(span);
  return [element('b', `${track.name}, over ${duration(span[1] - span[0])}`),
    element('ul', ...largest(sums.keys(), (term) => sums[term]).map((term) =>
      keyed(TERM_KEYS[term], `${percent(sums[term] / (span[1] - span[0]))} ${TERM_NAMES[term]}`)))];
}

/** @param {Timeline} timeline @param {number} x @param {number} y */
export function tooltipAt(timeline, x, y) {
  const { trace } = timeline.store;
  if (x < 0 || x >= timeline.tracks.width || !trace.length) return [];
  const row = timeline.layout.rows[timeline.rowIndexAt(y)];
  if (row && row.kind === 'load') return tellLoad(timeline, row, x);
  const stall = stallAt(timeline, x, y);
  if (stall) return [element('b', stall.title), element('p', 'Click for its parts')];
  const choice = choiceAt(timeline, x, y);
  if (!choice) return [];
  const { track, time, irq } = choice;
  const [start, end] = spanOf(choice);
  if (trace.isOverview || (!irq && end - start < NEAR_PIXELS * timeline.tracks.nsPerPixel)) {
    return tellMixture(timeline, track, x);
  }
  const index = track.lane.indexAt(time);
  const what = irq ? irqName(trace.states[track.lane.state(index)]) : labelOf(trace, track, index);
  return [element('b', track.name), element('p', `${what}, ${lengthOf(trace, [start, end])}`)];
}
