/** The keyboard. W, A, S and D act at once, and go on smoothly while they are held. */
import { byId } from './dom.js';
import { zoomToChosen } from './moves.js';

/** What a tap does, as so many milliseconds of holding. */
const TAP_MS = 90;
const DOUBLING_MS = 180;
const WIDTH_MS = 900;

/** @param {Store} store @returns {Record<string, () => void>} */
function actsFor(store) {
  return {
    'f': () => zoomToChosen(store),
    '0': () => store.jump({ view: store.trace.whole }),
    '/': () => byId('search').focus(),
    '?': () => byId('show-help').click(),
    'escape': () => store.set({ range: null, slice: null }),
  };
}

/** @param {Timeline} timeline */
export function attachKeys({ store, tracks }) {
  let about = 0.5;
  /** @type {Record<string, (ms: number) => void>} */
  const motions = {
    w: (ms) => store.zoom(2 ** (-ms / DOUBLING_MS), about),
    s: (ms) => store.zoom(2 ** (ms / DOUBLING_MS), about),
    a: (ms) => store.pan(-ms / WIDTH_MS),
    d: (ms) => store.pan(ms / WIDTH_MS),
  };
  const acts = actsFor(store);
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
    if (event.target instanceof HTMLInputElement) {
      if (key === 'enter' || key === 'escape') event.target.blur();
    } else if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector('[open]')) {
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
    about = tracks.locate(event).x / tracks.width;
  });
  tracks.canvas.addEventListener('pointerleave', () => { about = 0.5; });
}
