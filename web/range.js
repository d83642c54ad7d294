/** What the panel sums: the range, whose ends can be typed, and the threads that are picked. */
import { button, byId, fill, inputById } from './dom.js';
import { duration, parseTime, seconds } from './format.js';
import { zoomToChosen } from './moves.js';

/**
 * The range that the boxes give, or what is wrong with it. The end that was typed stays if it
 * passes the other, since that may be typed next.
 * @param {Store} store @param {string[]} texts @param {number} typed 0 or 1
 */
function rangeOf(store, texts, typed) {
  const { whole, length } = store.trace;
  const ends = texts.map((text, index) => (text.trim() ? parseTime(text) : whole[index]));
  const wrong = ends.findIndex(Number.isNaN);
  if (wrong >= 0) return `"${texts[wrong]}" is not a time. Try 1.5, 500ms or 20us.`;
  if (ends[0] >= length) return `The page ends at ${seconds(length)} s.`;
  if (ends[0] >= ends[1]) ends[1 - typed] = whole[1 - typed];
  return store.rangeBetween(ends[0], ends[1]) || 'That range is empty.';
}

/** @param {Store} store */
function showPicked(store) {
  const { focus, now: { search } } = store;
  const name = focus ? focus.role.name + (focus.edge ? `, ${focus.edge.name}` : '')
    : search.trim() && `"${search.trim()}"`;
  const undo = button('', () => store.jump({ focus: '', search: '' }), `✕ Only ${name}`);
  undo.title = 'Show all threads again (Esc)';
  fill(byId('picked'), name && undo);
}

/** @param {Store} store */
export function attachRange(store) {
  const inputs = [inputById('from'), inputById('to')];
  const say = (/** @type {string} */ text, /** @type {boolean} */ isWrong) => {
    fill(byId('range-length'), text);
    byId('range').classList.toggle('wrong', isWrong);
  };
  const show = () => {
    const { summed, now: { range } } = store;
    inputs.forEach((input, index) => { input.value = seconds(summed[index]); });
    say(range ? `${duration(range[1] - range[0])} selected` : 'Whole trace', false);
    byId('zoom-range').hidden = byId('clear-range').hidden = !range;
  };
  store.watch(['range'], show);
  store.watch(['focus', 'search'], () => showPicked(store));
  inputs.forEach((input, index) => {
    input.addEventListener('change', () => {
      const range = rangeOf(store, inputs.map(({ value }) => value), index);
      if (typeof range === 'string') say(range, true);
      else store.set({ range });
    });
    input.addEventListener('keydown', ({ key }) => {
      if (key !== 'Escape') return;
      show();
      byId('scroller').focus();
    });
  });
  byId('zoom-range').addEventListener('click', () => zoomToChosen(store));
  byId('clear-range').addEventListener('click', () => {
    store.set({ range: null });
    inputs[0].focus();
  });
}
