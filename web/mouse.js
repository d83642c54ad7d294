/** The mouse on the timeline: zoom, pan, ranges, clicks and the tooltip. */
import { clamp } from './arrays.js';
import { byId, fill } from './dom.js';
import { followWaker, selectRange } from './moves.js';
import { choiceAt, tooltipAt } from './pointing.js';
import { spanOf } from './slices.js';
import { chooseStall, stallAt } from './stalls.js';

/** A press that moves less is a click. */
const DRAG_PIXELS = 4;
const LINE_PIXELS = 32;

/**
 * @param {HTMLElement} target
 * @param {(first: PointerEvent) => {move: (event: PointerEvent) => void,
 *   end?: (moved: boolean) => void}} begin
 */
export function onDrag(target, begin) {
  target.addEventListener('pointerdown', (first) => {
    if (first.button !== 0) return;
    const { move, end } = begin(first);
    let moved = false;
    target.setPointerCapture(first.pointerId);
    target.onpointermove = (event) => {
      const distance = Math.hypot(event.clientX - first.clientX, event.clientY - first.clientY);
      moved = moved || distance >= DRAG_PIXELS;
      if (moved) move(event);
    };
    target.onpointerup = target.onpointercancel = () => {
      target.onpointermove = target.onpointerup = target.onpointercancel = null;
      if (end) end(moved);
    };
  });
}

/**
 * Its ends are no more exact than a pixel, so they get no more digits.
 * @param {Timeline} timeline @param {PointerEvent} first
 */
function select(timeline, first) {
  const { tracks: surface, store } = timeline;
  const unit = 10 ** Math.floor(Math.log10(surface.nsPerPixel));
  const timeOf = (/** @type {PointerEvent} */ event) => {
    const x = clamp(surface.locate(event).x, -1, surface.width + 1);
    return Math.round(surface.timeOf(x) / unit) * unit;
  };
  return {
    move: (/** @type {PointerEvent} */ event) => {
      timeline.draft = store.rangeBetween(timeOf(first), timeOf(event));
      timeline.redraw();
    },
    end: () => {
      if (timeline.draft) selectRange(store, timeline.draft);
      timeline.draft = null;
    },
  };
}

/** @param {Timeline} timeline @param {PointerEvent} event */
function click(timeline, event) {
  const { store } = timeline;
  const { x, y } = timeline.tracks.locate(event);
  const [slice, before] = [choiceAt(timeline, x, y), store.now.slice];
  const isAgain = slice && before && slice.track === before.track && slice.irq === before.irq &&
    spanOf(slice)[0] === spanOf(before)[0];
  const stall = stallAt(timeline, x, y);
  if (stall) chooseStall(store, stall);
  else if (isAgain && !store.trace.isOverview) followWaker(timeline);
  else store.set(slice ? { slice, tab: 'slice' } : { slice });
}

/** @param {Timeline} timeline @param {PointerEvent} first */
function pan(timeline, first) {
  let last = first;
  return {
    move: (/** @type {PointerEvent} */ event) => {
      timeline.store.pan((last.clientX - event.clientX) / timeline.tracks.width);
      timeline.scroller.scrollBy(0, last.clientY - event.clientY);
      last = event;
    },
    end: (/** @type {boolean} */ moved) => {
      if (!moved) click(timeline, first);
    },
  };
}

/** @param {Timeline} timeline @param {WheelEvent} event */
function turn({ store, tracks: surface }, event) {
  const { x } = surface.locate(event);
  if (x < 0) return;
  event.preventDefault();
  const scale = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : LINE_PIXELS;
  const [across, down] = [event.deltaX * scale, event.deltaY * scale];
  const isSideways = event.shiftKey || Math.abs(across) > Math.abs(down);
  if (isSideways) store.pan((across || down) / surface.width);
  else store.zoom(Math.exp(down / 300), x / surface.width);
}

/** @param {Timeline} timeline @param {PointerEvent} event */
function hover(timeline, event) {
  const tooltip = byId('tooltip');
  const { x, y } = timeline.tracks.locate(event);
  const lines = event.buttons ? [] : tooltipAt(timeline, x, y);
  tooltip.hidden = !lines.length;
  fill(tooltip, ...lines);
  tooltip.style.left = `${Math.min(event.clientX + 14, innerWidth - tooltip.offsetWidth - 4)}px`;
  tooltip.style.top = `${event.clientY + 16}px`;
}

/** @param {Timeline} timeline */
export function attachMouse(timeline) {
  const { tracks, ruler, minimap, store } = timeline;
  onDrag(tracks.canvas, (first) => (first.shiftKey ? select : pan)(timeline, first));
  onDrag(ruler.canvas, (first) => select(timeline, first));
  onDrag(minimap.canvas, (first) => {
    const move = (/** @type {PointerEvent} */ event) => {
      const [start, end] = store.now.view;
      store.pan((minimap.timeOf(minimap.locate(event).x) - (start + end) / 2) / (end - start));
    };
    move(first);
    return { move };
  });
  for (const target of [timeline.scroller, ruler.canvas]) {
    target.addEventListener('wheel', (event) => turn(timeline, event), { passive: false });
  }
  const hide = () => { byId('tooltip').hidden = true; };
  tracks.canvas.addEventListener('pointermove', (event) => hover(timeline, event));
  tracks.canvas.addEventListener('pointerleave', hide);
  store.watch(['view', 'slice'], hide);
}
