/** A track's slices and waits, and a CPU's interrupts. */
import { bisect } from './arrays.js';
import { printable } from './format.js';
import { irqName, isIrq, isOnCpu, labelOf } from './slices.js';
import { ABSENT, HARDIRQ, IDLE, OUTSIDE, RUNNING, SOFTIRQ, TERMS } from './terms.js';

/**
 * @typedef {import('./sampler.js').Sampler} Sampler
 * @typedef {{scene: Scene, track: Track, sampler: Sampler, top: number, height: number,
 *   fills: Int32Array, stripes: Int32Array}} Strip
 */

/** From these many pixels on, a slice gets a colour and an edge of its own, and then a label. */
const WIDE = 4;
const LABELLED = 34;
const PADDING = 4;

/**
 * The whole text if it fits, or else its first part.
 * @param {Scene} scene @param {string} text @param {string} ink
 * @param {number} left @param {number} right @param {number} y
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
function shadeOf({ palette }, thread) {
  const tid = (thread.who && thread.who.tid) || 0;
  return thread.inScope ? palette.shades[tid % palette.shades.length] : palette.fills[OUTSIDE];
}

/** @param {Strip} strip @param {number} first @param {number} last */
function paintColumns({ scene, track, sampler, top, height, fills, stripes }, first, last) {
  const { columns, sums, indexes } = sampler;
  for (let from = first, to = first; from < last; from = to) {
    const index = indexes[from];
    while (to < last && indexes[to + 1] === index) to++;
    if (to < last && sampler.isCleanEdge(track, to)) to++;
    if (to === from) {
      scene.surface.stack(columns, to++, sums, top, height, fills, stripes);
    } else {
      const term = track.lane.term(index);
      scene.surface.paint(columns.xs[from], columns.xs[to], top, top + height, fills[term],
        stripes[term]);
    }
  }
}

/**
 * The columns of one wide slice.
 * @param {Strip} strip @param {number} first @param {number} last
 */
function drawSlice(strip, first, last) {
  const { scene, track, sampler: { columns, indexes }, top, height, fills, stripes } = strip;
  const { surface, palette, store: { trace } } = scene;
  const { lane } = track;
  const head = lane.head(indexes[first]);
  const left = columns.xs[first];
  const right = columns.xs[last];
  const tenant = track.who ? 0 : lane.other(head);
  let term = track.who && isOnCpu(lane.term(head)) ? RUNNING : lane.term(head);
  if (tenant) {
    const shade = shadeOf(scene, trace.threadByNumber[tenant]);
    term = shade === palette.fills[OUTSIDE] ? OUTSIDE : RUNNING;
    fills[RUNNING] = stripes[RUNNING] = shade;
  }
  paintColumns(strip, first, last);
  fills[RUNNING] = stripes[RUNNING] = palette.fills[RUNNING];
  if (tenant && lane.other(indexes[last]) && right < surface.width) {
    surface.paint(right - 1, right, top, top + height, palette.paperPixel);
  }
  if (term !== ABSENT && right - left >= LABELLED * (term === IDLE ? 3 : 1)) {
    label(scene, labelOf(trace, track, head), palette.inks[term], left, right,
      top + height / 2 + 0.5);
  }
}

/**
 * @param {Scene} scene @param {Track} track @param {Sampler} sampler
 * @param {number} top @param {number} height
 */
export function drawStrip(scene, track, sampler, top, height) {
  const { fills, stripes } = scene.palette;
  const strip =
    { scene, track, sampler, top, height, fills: fills.slice(), stripes: stripes.slice() };
  const { indexes } = sampler;
  const { lane } = track;
  const count = indexes.length - 1;
  let painted = 0;
  for (let first = 0; first + WIDE <= count && !scene.store.trace.isOverview; first++) {
    if (lane.head(indexes[first + WIDE - 1]) > indexes[first]) continue;
    const after = lane.next(indexes[first]);
    const last = bisect(first + WIDE, count, (column) => indexes[column] < after);
    paintColumns(strip, painted, first);
    drawSlice(strip, first, last);
    painted = last;
    first = last - 1;
  }
  paintColumns(strip, painted, count);
}

/**
 * However brief, an interrupt leaves a mark. It grows with the share of the pixel that they take.
 * @param {Scene} scene @param {Track} cpu @param {Sampler} sampler
 * @param {number} top @param {number} height
 */
export function drawIrqs(scene, cpu, sampler, top, height) {
  const { surface, palette, store: { trace } } = scene;
  const { columns: { times, xs }, sums, indexes } = sampler;
  const { lane } = cpu;
  surface.paint(0, surface.width, top + height - 1, top + height, palette.fills[IDLE]);
  for (let column = 0, first = 0; column < xs.length - 1; column++) {
    const hard = sums[column * TERMS + HARDIRQ];
    const soft = sums[column * TERMS + SOFTIRQ];
    const index = indexes[column];
    const share = sampler.isCleanEdge(cpu, column)
      ? Number(isIrq(lane.term(index))) : (hard + soft) / (times[column + 1] - times[column]);
    if (share > 0) {
      const y = top + height - Math.max(2, Math.round(height * Math.sqrt(share)));
      surface.paint(xs[column], xs[column + 1], y, top + height,
        palette.fills[hard >= soft ? HARDIRQ : SOFTIRQ]);
    }
    if (indexes[column + 1] === index && column < xs.length - 2) continue;
    if (xs[column] - xs[first] >= LABELLED && isIrq(lane.term(index)) && !trace.isOverview) {
      label(scene, irqName(trace.states[lane.state(index)]), palette.inks[lane.term(index)],
        xs[first], xs[column], top + height / 2 + 0.5);
    }
    first = column + 1;
  }
}
