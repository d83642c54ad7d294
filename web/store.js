/** All that the reader has chosen. It lives in the address, after the #. */
import { clamp } from './arrays.js';
import { parseTime, seconds } from './format.js';
import { findThreads } from './search.js';

const NARROWEST_NS = 1000;
const FEWEST_STEPS = 16;
/** Browsers limit how often the address may change. */
const SAVE_DELAY_MS = 150;
const DEFAULTS = { finding: '1', search: '', focus: '', tab: '', flame: '', event: '', frame: '',
  lead: '', unit: 'ms', sort: '', theme: '', toggled: '', scroll: '', stall: '' };

/** @typedef {typeof DEFAULTS & {view: Span, range: Span | null, slice: Choice | null}} Chosen */

export class Store {
  /** @param {Trace} trace */
  constructor(trace) {
    this.trace = trace;
    this.now = this.read();
    /** @type {{keys: (keyof Chosen)[], act: () => void}[]} */
    this.watchers = [];
    this.timer = 0;
    /** @type {Focus | null} */
    this.focus = null;
    /**
     * The threads of the role in focus, or else those that the search finds; null without either.
     * @type {Set<Track> | null}
     */
    this.picked = null;
    this.watch(['focus', 'search'], () => {
      this.focus = trace.focusOf(this.now.focus);
      this.picked = this.focus ? new Set(this.focus.role.threads)
        : findThreads(trace.threadByNumber, this.now.search);
    });
    // The theme is the reader's taste, and no step for Back to undo.
    addEventListener('hashchange', () => this.set({ ...this.read(), theme: this.now.theme }));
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

  /** That of the chosen event, or else of the chosen finding's, or else the first. */
  get profile() {
    const { findings, profiles, profile } = this.trace;
    const finding = findings[Number(this.now.finding) - 1];
    const wanted = this.now.event || (finding && finding.evidence.event);
    return profiles.find(({ name }) => name === wanted) || profile;
  }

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

  /** @param {Track} track */
  finds(track) { return !this.picked || this.picked.has(track); }

  /**
   * Whether the panel sums a thread. A role counts even outside the scope, as the graph shows it.
   * @param {Track} track
   */
  counts(track) { return this.finds(track) && (track.inScope || this.focus !== null); }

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
    const [start, end] = pair('view').map(parseTime);
    const [from, to] = pair('range').map(parseTime);
    const [key, at] = pair(words.has('irq') ? 'irq' : 'slice');
    const [track, time] = [this.trace.byKey.get(key), parseTime(at)];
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
