/** All that the reader has chosen. It lives in the address, after the #. */
import { clamp } from './arrays.js';
import { parseSeconds, seconds } from './format.js';

const NARROWEST_NS = 1000;
const FEWEST_STEPS = 16;
/** Browsers limit how often the address may change. */
const SAVE_DELAY_MS = 150;
const DEFAULTS = { finding: '1', search: '', tab: '', flame: '', unit: 'ms', sort: '',
  theme: '', toggled: '', scroll: '', stall: '' };

/** @typedef {typeof DEFAULTS & {view: Span, range: Span | null, slice: Choice | null}} Chosen */

export class Store {
  /** @param {Trace} trace */
  constructor(trace) {
    this.trace = trace;
    this.now = this.read();
    /** @type {{keys: (keyof Chosen)[], act: () => void}[]} */
    this.watchers = [];
    this.timer = 0;
    window.addEventListener('hashchange', () => this.set(this.read()));
  }

  /**
   * Acts now, and whenever one of these is set.
   * @param {(keyof Chosen)[]} keys @param {() => void} act
   */
  watch(keys, act) {
    this.watchers.push({ keys, act });
    act();
  }

  /** @param {Partial<Chosen>} changes */
  set(changes) {
    this.now = { ...this.now, ...changes };
    if (changes.view) this.now.view = this.fit(changes.view);
    for (const { keys, act } of this.watchers) {
      if (keys.some((key) => key in changes)) act();
    }
    clearTimeout(this.timer);
    this.timer = setTimeout(() => history.replaceState(null, '', this.address()), SAVE_DELAY_MS);
  }

  /**
   * A change that the browser's Back button undoes.
   * @param {Partial<Chosen>} changes
   */
  jump(changes) {
    history.replaceState(null, '', this.address());
    this.set(changes);
    history.pushState(null, '', this.address());
  }

  /** The range, or else the whole trace. */
  get summed() { return this.now.range || this.trace.whole; }

  get narrowest() {
    return Math.min(this.trace.length, Math.max(NARROWEST_NS, FEWEST_STEPS * this.trace.step));
  }

  /** @param {Span} view @returns {Span} */
  fit([start, end]) {
    const width = clamp(end - start, this.narrowest, this.trace.length) || 1;
    const from = Math.max(0, Math.min((start + end - width) / 2, this.trace.length - width));
    return [from, from + width];
  }

  /** @param {number} factor below 1 to zoom in @param {number} about from 0 to 1 across the view */
  zoom(factor, about) {
    const [start, end] = this.now.view;
    const width = clamp((end - start) * factor, this.narrowest, this.trace.length);
    const from = start + about * (end - start - width);
    this.set({ view: [from, from + width] });
  }

  /** @param {number} widths of the view */
  pan(widths) {
    const [start, end] = this.now.view;
    this.set({ view: [start + widths * (end - start), end + widths * (end - start)] });
  }

  /**
   * Null if it is empty.
   * @param {number} a @param {number} b @returns {Span | null}
   */
  rangeBetween(a, b) {
    const [start, end] = [this.trace.snap(Math.min(a, b)), this.trace.snap(Math.max(a, b))];
    return start < end ? [start, end] : null;
  }

  /**
   * Whether a section or a load is the other way than it starts.
   * @param {string} key
   */
  isToggled(key) { return this.now.toggled.split(',').includes(key); }

  /** @param {string} key */
  toggle(key) {
    const others = this.now.toggled.split(',').filter((each) => each && each !== key);
    this.set({ toggled: (this.isToggled(key) ? others : [...others, key]).join(',') });
  }

  /**
   * Whether the search, if there is one, finds this thread.
   * @param {Track} track
   */
  finds({ name, who }) {
    const wanted = this.now.search.trim().toLowerCase();
    return !wanted || (who !== null && (String(who.pid) === wanted ||
      [name, who.program, who.cgroup].some((text) => text && text.toLowerCase().includes(wanted))));
  }

  address() {
    const { view, range, slice } = this.now;
    const spell = (/** @type {Span} */ span) => span.map((ns) => seconds(Math.round(ns))).join(',');
    const words = new URLSearchParams();
    if (view[1] - view[0] < this.trace.length) words.set('view', spell(view));
    if (range) words.set('range', spell(range));
    if (slice) words.set(slice.irq ? 'irq' : 'slice', `${slice.track.key},${seconds(slice.time)}`);
    for (const [key, standard] of Object.entries(DEFAULTS)) {
      if (Reflect.get(this.now, key) !== standard) words.set(key, Reflect.get(this.now, key));
    }
    return `#${String(words).replace(/%2C/g, ',')}`;
  }

  /**
   * What makes no sense in the address is left out.
   * @returns {Chosen}
   */
  read() {
    const words = new URLSearchParams(location.hash.slice(1));
    const pair = (/** @type {string} */ key) => `${words.get(key) || ''},`.split(',', 2);
    const [start, end] = pair('view').map(parseSeconds);
    const [from, to] = pair('range').map(parseSeconds);
    const [key, at] = pair(words.has('irq') ? 'irq' : 'slice');
    const [track, time] = [this.trace.byKey.get(key), parseSeconds(at)];
    const texts = Object.keys(DEFAULTS).filter((each) => words.has(each));
    return {
      ...DEFAULTS,
      ...Object.fromEntries(texts.map((each) => [each, words.get(each)])),
      view: this.fit(start < end && end < Infinity ? [start, end] : this.trace.whole),
      range: from < to ? this.rangeBetween(from, to) : null,
      slice: track && time < track.lane.end ? { track, time, irq: words.has('irq') } : null,
    };
  }
}
