/** The ruler, and above it the whole trace in small with the view marked. */
import { drawLoad, sumLoad } from './draw_load.js';
import { duration, seconds, unitOf } from './format.js';
import { GUTTER } from './surface.js';

const TICK_PIXELS = 90;
const MINIMAP_COLUMNS = 200;

/**
 * Round times in the view.
 * @param {Surface} surface
 */
export function ticksOf({ view, nsPerPixel }) {
  const least = Math.max(1, TICK_PIXELS * nsPerPixel);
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
 * Labels count from a round time, so that they stay short at any zoom.
 * @param {Scene} scene @param {Span | null} range
 */
export function drawRuler(scene, range) {
  const { surface, palette } = scene;
  const { view, height } = surface;
  const { step, times } = ticksOf(surface);
  const unit = unitOf(5 * step);
  const base = unit.name === 's' ? 0 : view[0] - view[0] % (1000 * unit.ns);
  drawRange(scene, range);
  for (const time of times) {
    const x = Math.round(surface.xOf(time));
    surface.box(palette.muted, x, height - 6, 1, 6);
    if (x < surface.width - 45) {
      surface.write(palette.muted, `${(time - base) / unit.ns} ${unit.name}`, x + 3, height - 11);
    }
  }
  if (base) surface.write(palette.ink, `${seconds(base)} s +`, -6, height - 11, 'right');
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
  const [left, right] = surface.columnsAt(view).xs;
  surface.box(palette.paper, 0, 0, left, height, 0.6);
  surface.box(palette.paper, right, 0, width - right, height, 0.6);
  surface.pen.strokeStyle = palette.accent;
  surface.pen.lineWidth = 2;
  if (right - left < width) surface.pen.strokeRect(left, 1, Math.max(1, right - left), height - 2);
  const title = `${trace.cpus.length ? 'Load over all' : 'All'} ${duration(trace.length)}`;
  surface.write(palette.muted, title, 14 - GUTTER, height / 2);
}
