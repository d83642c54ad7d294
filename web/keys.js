/** The keyboard. W, A, S and D act at once, and go on smoothly while they are held. */
import { byId } from './dom.js';
import { followWaker, selectRange, showTimeline, zoomToChosen } from './moves.js';
import { spanOf } from './slices.js';

/** What a tap does, as so many milliseconds of holding. */
const TAP_MS = 90;
const DOUBLING_MS = 180;
const WIDTH_MS = 900;

/** @param {string} selector */
function focusOn(selector) {
  const found = document.querySelector(selector);
  if (found instanceof HTMLElement) found.focus();
}

/** @param {Timeline} timeline @returns {Record<string, () => void>} */
function actsFor(timeline) {
  const { store } = timeline;
  return {
    'f': () => zoomToChosen(store),
    'r': () => selectRange(store, store.rangeBetween(...store.now.view)),
    'k': () => followWaker(timeline),
    '0': () => store.jump({ view: store.trace.whole }),
    'g': () => focusOn('#graph button'),
    't': () => {
      focusOn('#scroller');
      showTimeline();
    },
    'p': () => focusOn('#tabs [aria-selected="true"]'),
    '/': () => focusOn('#search'),
    '?': () => byId('show-help').click(),
    'escape': () => store.set({ range: null, slice: null, focus: '', search: '' }),
  };
}

/**
 * Where in the view the chosen slice is, from 0 to 1; or else the middle.
 * @param {Store} store
 */
function placeOfSlice({ now: { slice, view: [from, to] } }) {
  const [start, end] = slice ? spanOf(slice) : [NaN, NaN];
  const place = ((start + end) / 2 - from) / (to - from);
  return place >= 0 && place <= 1 ? place : 0.5;
}

/** @param {Timeline} timeline */
export function attachKeys(timeline) {
  const { store, tracks } = timeline;
  let pointer = NaN;
  const about = () => (Number.isNaN(pointer) ? placeOfSlice(store) : pointer);
  /** @type {Record<string, (ms: number) => void>} */
  const motions = {
    w: (ms) => store.zoom(2 ** (-ms / DOUBLING_MS), about()),
    s: (ms) => store.zoom(2 ** (ms / DOUBLING_MS), about()),
    a: (ms) => store.pan(-ms / WIDTH_MS),
    d: (ms) => store.pan(ms / WIDTH_MS),
  };
  const acts = actsFor(timeline);
  /**
   * For each key that is down, the time up to which it has acted.
   * @type {Map<string, number>}
   */
  const held = new Map();
  const go = (/** @type {number} */ now) => {
    for (const [key, until] of held) {
      if (now > until) motions[key](Math.min(now - until, TAP_MS));
      held.set(key, Math.max(now, until));
    }
    if (held.size) requestAnimationFrame(go);
  };

  window.addEventListener('keydown', (event) => {
    const key = event.key.toLowerCase();
    const isTyping =
      event.target instanceof HTMLInputElement || document.querySelector('dialog[open]');
    if (isTyping || event.ctrlKey || event.metaKey || event.altKey) {
      held.clear();
    } else if (motions[key] && !held.has(key)) {
      if (!held.size) requestAnimationFrame(go);
      held.set(key, performance.now() + TAP_MS);
      motions[key](TAP_MS);
    } else if (acts[key]) {
      event.preventDefault();
      acts[key]();
    }
  });
  window.addEventListener('keyup', (event) => held.delete(event.key.toLowerCase()));
  window.addEventListener('blur', () => held.clear());
  tracks.canvas.addEventListener('pointermove', (event) => {
    pointer = tracks.locate(event).x / tracks.width;
  });
  tracks.canvas.addEventListener('pointerleave', () => { pointer = NaN; });
}
