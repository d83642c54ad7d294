/** Which rows the timeline has, and how tall. A track stands in the first section that wants it. */
import { count } from './format.js';

const HEIGHTS = { heading: 24, load: 34, strip: 22, irqs: 13, samples: 44 };
const TALL_LOAD = 104;
const EVIDENCE_STRIP = 28;
/** With more, a CPU's load is shown only when its name is clicked. */
const FEW_CPUS = 8;

class Layout {
  /** @param {Store} store @param {Track[]} loads those that are shown tall */
  constructor(store, loads) {
    this.store = store;
    this.loads = loads;
    /** @type {Row[]} */
    this.rows = [];
    /** @type {Set<Track>} */
    this.placed = new Set();
    /**
     * The closed section that each hidden track is in.
     * @type {Map<Track, string>}
     */
    this.hidden = new Map();
    /**
     * By key and kind.
     * @type {Map<string, Row>}
     */
    this.rowsByKey = new Map();
    this.height = 0;
  }

  /**
   * Rows that belong together.
   * @param {string} key @param {string} label @param {Track[]} tracks @param {Row['kind'][]} kinds
   * @param {Partial<typeof HEIGHTS>} heights where they are not the usual
   */
  add(key, label, tracks, kinds, heights = {}) {
    kinds.forEach((kind, index) => {
      const height = heights[kind] || HEIGHTS[kind];
      const row = { kind, key, label, tracks, top: this.height, height, isFirst: index === 0 };
      this.rows.push(row);
      this.rowsByKey.set(`${key} ${kind}`, row);
      this.height += height;
    });
  }

  /** @param {Track} track @param {boolean} startsWithLoad @param {number} strip */
  addTrack(track, startsWithLoad, strip = HEIGHTS.strip) {
    const { trace } = this.store;
    const isTall = this.loads.includes(track);
    /** @type {Row['kind'][]} */
    const kinds = ['strip'];
    if ((startsWithLoad || isTall) !== this.store.isToggled(track.key)) kinds.unshift('load');
    if (!track.who && (trace.sees('hardirq') || trace.sees('softirq'))) kinds.push('irqs');
    this.add(track.key, track.name, [track], kinds, isTall ? { load: TALL_LOAD } : { strip });
    this.placed.add(track);
  }

  /**
   * Adds a heading, and tells whether its section is open.
   * @param {string} key @param {string} label @param {boolean} startsOpen
   */
  open(key, label, startsOpen = true) {
    const isOpen = startsOpen !== this.store.isToggled(key);
    this.add(key, `${isOpen ? '▾' : '▸'} ${label}`, [], ['heading']);
    return isOpen;
  }

  /**
   * @param {string} key @param {string} name @param {Track[]} tracks @param {boolean} startsOpen
   */
  addSection(key, name, tracks, startsOpen) {
    const rest = tracks.filter((track) => !this.placed.has(track));
    if (!rest.length) return;
    const more = rest.length < tracks.length ? ' more' : '';
    const isOpen = this.open(key, `${name} · ${count(rest.length)}${more}`, startsOpen);
    if (isOpen && key === 'cpus' && tracks.length > FEW_CPUS) {
      this.add('all', `All ${tracks.length} CPUs`, tracks, ['load']);
    }
    for (const track of rest) {
      if (isOpen) this.addTrack(track, !track.who && tracks.length <= FEW_CPUS);
      else this.hidden.set(track, key);
    }
  }
}

/** @param {Layout} layout @param {Store} store */
function addPicked(layout, store) {
  const { trace, focus } = store;
  const found = trace.threads.filter((track) => store.finds(track));
  if (found.length) layout.addSection('found', focus ? focus.role.stem : 'Found', found, true);
  else layout.add('found', 'No thread matches the search', [], ['heading']);
  const waker = focus && focus.edge && focus.edge.waker;
  if (waker) layout.addSection('wakers', `Waiting for ${waker.stem}`, waker.threads, true);
}

/** @param {Store} store @param {import('./evidence.js').Evidence | null} evidence */
export function layOut(store, evidence) {
  const { trace, now } = store;
  const layout = new Layout(store, evidence ? evidence.loads : []);
  if (store.picked && trace.hasSchedule) addPicked(layout, store);
  const isShown = evidence && !store.focus &&
    layout.open('evidence', `Evidence for finding ${now.finding}`);
  if (evidence && isShown) {
    if (evidence.audit) layout.add('samples', 'Samples', [], ['samples'], { samples: TALL_LOAD });
    for (const track of [...evidence.cpus, ...evidence.threads]) {
      if (!layout.placed.has(track)) layout.addTrack(track, !!evidence.audit, EVIDENCE_STRIP);
    }
  }
  const inScope = (/** @type {Track} */ track) => track.inScope;
  const outside = [...trace.cpus, ...trace.threads].filter((track) => !track.inScope);
  layout.addSection('cpus', 'CPUs', trace.cpus.filter(inScope), true);
  layout.addSection('threads', 'Threads', trace.threads.filter(inScope), true);
  if (trace.profile.samples.count && !(evidence && isShown && evidence.audit) &&
      layout.open('profile', 'Profile', !trace.hasSchedule)) {
    layout.add('samples', 'Samples', [], ['samples'],
      trace.hasSchedule ? {} : { samples: TALL_LOAD });
  }
  layout.addSection('outside', 'Outside the scope', outside, false);
  return layout;
}
