/** A track's slices and waits, and a CPU's interrupts. */
import { printable } from './format.js';
import { irqName, isIrq, isOnCpu, labelOf } from './slices.js';
import {
  ABSENT, HARDIRQ, IDLE, OUTSIDE, RUNNING, SOFTIRQ, TERMS, UNKNOWN,
} from './terms.js';

/**
 * @typedef {object} Scene what one picture's rows share
 * @property {Store} store @property {import('./surface.js').Surface} surface
 * @property {import('./palette.js').Palette} palette @property {Columns} columns
 * @property {(() => void)[]} overlays what is drawn once the pixels are shown
 */

/** From these many pixels on, a slice gets a colour and an edge of its own, and then a label. */
const WIDE = 4;
const LABELLED = 34;
const PADDING = 4;

/** @param {Scene} scene @param {Track} track */
export function sampleTrack({ columns }, { lane }) {
  const sums = new Float64Array(columns.times.length * TERMS);
  const indexes = new Uint32Array(columns.times.length);
  lane.sumBetween(columns.times, sums, indexes);
  return { sums, indexes };
}

/**
 * @param {Scene} scene @param {string} text @param {string} ink @param {number} left
 * @param {number} right @param {number} y
 */
function label({ surface, overlays }, text, ink, left, right, y) {
  overlays.push(() => {
    const whole = printable(text);
    const room = right - left - 2 * PADDING;
    const [first] = whole.split(/ · |\[/);
    const fitting = [whole, first].find((each) => surface.pen.measureText(each).width <= room);
    if (fitting) surface.write(ink, fitting, left + PADDING, y);
  });
}

/**
 * The colour of a thread on a CPU.
 * @param {Scene} scene @param {Track} thread
 */
function shadeOf({ store, palette }, thread) {
  const isWanted = store.now.search ? store.finds(thread) : thread.inScope;
  const tid = (thread.who && thread.who.tid) || 0;
  return isWanted ? palette.shades[tid % palette.shades.length] : palette.fills[OUTSIDE];
}

/**
 * @param {Scene} scene @param {Track} track @param {ReturnType<typeof sampleTrack>} sampled
 * @param {number} top @param {number} height
 */
export function drawStrip(scene, track, { sums, indexes }, top, height) {
  const { surface, palette, columns, store: { trace } } = scene;
  const { lane } = track;
  const [fills, stripes] = [palette.fills.slice(), palette.stripes.slice()];
  for (let first = 0, last = 0; first < columns.xs.length - 1; first = last) {
    const head = lane.head(indexes[first]);
    for (last++; last < columns.xs.length - 1 && lane.head(indexes[last]) === head;) last++;
    const [left, right] = [columns.xs[first], columns.xs[last]];
    const isWide = right - left >= WIDE && !trace.isOverview && lane.term(head) !== ABSENT;
    const tenant = isWide && !track.who && lane.other(head);
    const shade = tenant ? shadeOf(scene, trace.threadByNumber[tenant]) : 0;
    fills[RUNNING] = stripes[RUNNING] = shade || palette.fills[RUNNING];
    fills[OUTSIDE] = stripes[OUTSIDE] = shade || palette.fills[OUTSIDE];
    for (let column = first; column < last; column++) {
      surface.stack(columns, column, sums, top, height, fills, stripes);
    }
    if (!isWide) continue;
    const term = track.who && isOnCpu(lane.term(head)) ? RUNNING : lane.term(head);
    if (tenant && lane.other(lane.head(indexes[last])) && right < surface.width) {
      surface.paint(right - 1, right, top, top + height, palette.paperPixel);
    }
    if (right - left >= LABELLED && (tenant || track.who || term === UNKNOWN)) {
      const own = shade === palette.fills[OUTSIDE] ? OUTSIDE : RUNNING;
      label(scene, labelOf(trace, track, head), palette.inks[tenant ? own : term], left, right,
        top + height / 2 + 0.5);
    }
  }
}

/**
 * However brief, an interrupt leaves a mark. It grows with the share of the pixel that they take.
 * @param {Scene} scene @param {Track} cpu @param {ReturnType<typeof sampleTrack>} sampled
 * @param {number} top @param {number} height
 */
export function drawIrqs(scene, { lane }, { sums, indexes }, top, height) {
  const { surface, palette, columns: { times, xs }, store: { trace } } = scene;
  surface.paint(0, surface.width, top + height - 1, top + height, palette.fills[IDLE]);
  for (let column = 0, first = 0; column < xs.length - 1; column++) {
    const [hard, soft] = [sums[column * TERMS + HARDIRQ], sums[column * TERMS + SOFTIRQ]];
    const share = (hard + soft) / (times[column + 1] - times[column]);
    if (share > 0) {
      const y = top + height - Math.max(2, Math.round(height * Math.sqrt(share)));
      surface.paint(xs[column], xs[column + 1], y, top + height,
        palette.fills[hard >= soft ? HARDIRQ : SOFTIRQ]);
    }
    const index = indexes[column];
    if (indexes[column + 1] === index && column < xs.length - 2) continue;
    if (xs[column] - xs[first] >= LABELLED && isIrq(lane.term(index)) && !trace.isOverview) {
      label(scene, irqName(trace.states[lane.state(index)]), palette.inks[lane.term(index)],
        xs[first], xs[column], top + height / 2 + 0.5);
    }
    first = column + 1;
  }
}
