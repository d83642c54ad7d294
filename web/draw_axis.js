/** The ruler, and above it the whole trace in small with the view marked. */
import { drawLoad, sumLoad } from './draw_load.js';
import { duration, seconds } from './format.js';
import { GUTTER } from './surface.js';

const TICK_PIXELS = 90;
/** For each digit of a tick's label. */
const DIGIT_PIXELS = 9;
const MINIMAP_COLUMNS = 200;

/**
 * Round times in the view.
 * @param {Surface} surface
 */
export function ticksOf({ view, nsPerPixel }) {
  const digits = Math.log10(Math.max(view[1], 1e9) / nsPerPixel);
  const least = Math.max(1, Math.max(TICK_PIXELS, DIGIT_PIXELS * digits) * nsPerPixel);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= least) || 10);
  const times = [];
  for (let time = Math.ceil(view[0] / step) * step; time <= view[1]; time += step) times.push(time);
  return { step, times };
}

/** @param {Scene} scene @param {Span | null} range */
export function drawRange({ surface, palette }, range) {
  if (!range) return;
  const [left, right] = surface.columnsAt(range).xs;
  surface.box(palette.accent, left, 0, right - left, surface.height, 0.14);
  for (const x of range.map((time) => Math.round(surface.xOf(time)))) {
    if (x >= 0 && x <= surface.width) surface.box(palette.accent, x - 1, 0, 2, surface.height);
  }
}

/**
 * Labels are in seconds from the page's start, as in the panel, with the digits that a step needs.
 * @param {Scene} scene @param {Span | null} range
 */
export function drawRuler(scene, range) {
  const { surface, palette } = scene;
  const { view, height } = surface;
  const { step, times } = ticksOf(surface);
  const decimals = Math.max(0, 9 - Math.floor(Math.log10(step)));
  drawRange(scene, range);
  for (const time of times) {
    const x = Math.round(surface.xOf(time));
    surface.box(palette.muted, x, height - 6, 1, 6);
    const [whole, fraction = ''] = seconds(time).split('.');
    const label = `${whole}${decimals ? '.' : ''}${fraction.padEnd(decimals, '0')} s`;
    if (x + surface.pen.measureText(label).width < surface.width) {
      surface.write(palette.muted, label, x + 3, height - 11);
    }
  }
  const width = duration(view[1] - view[0]);
  surface.write(palette.muted, `Showing ${width}`, 14 - GUTTER, height - 11);
}

/** @param {Trace} trace */
export function minimapLoad(trace) {
  const edges = Array.from({ length: MINIMAP_COLUMNS + 1 },
    (_, index) => trace.snap(trace.length * index / MINIMAP_COLUMNS));
  return sumLoad(trace.cpus.filter((cpu) => cpu.inScope), [...new Set(edges)]);
}

/** @param {Scene} scene @param {ReturnType<typeof sumLoad>} load @param {Span} view */
export function drawMinimap(scene, load, view) {
  const { surface, palette, store: { trace } } = scene;
  const { width, height } = surface;
  drawLoad(scene, load, 2, height - 4);
  surface.show();
  for (const overlay of scene.overlays) overlay();
  const [left, right] = surface.columnsAt(view).xs;
  surface.box(palette.paper, 0, 0, left, height, 0.6);
  surface.box(palette.paper, right, 0, width - right, height, 0.6);
  surface.pen.strokeStyle = palette.accent;
  surface.pen.lineWidth = 2;
  if (right - left < width) surface.pen.strokeRect(left, 1, Math.max(1, right - left), height - 2);
  const title = `${trace.hasSchedule ? 'Load over all' : 'All'} ${duration(trace.length)}`;
  surface.write(palette.muted, title, 14 - GUTTER, height / 2);
}
