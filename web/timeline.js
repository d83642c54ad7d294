/** The timeline: it lays out the rows, and draws those that are on the screen. */
import { bisect } from './arrays.js';
import { byId } from './dom.js';
import { drawMinimap, drawRange, drawRuler, minimapLoad, ticksOf } from './draw_axis.js';
import { drawClaims, drawLoad, drawSamples, loadEdges, sumLoad } from './draw_load.js';
import { drawIrqs, drawStrip } from './draw_strip.js';
import { drawChosenWake, drawWakes } from './draw_wakes.js';
import { evidenceOf } from './evidence.js';
import { drawFocus } from './focus.js';
import { Labels } from './labels.js';
import { readPalette } from './palette.js';
import { layOut } from './rows.js';
import { Sampler } from './sampler.js';
import { ownerOf, spanOf } from './slices.js';
import { drawStalls } from './stalls.js';
import { Surface } from './surface.js';

const MINIMAP_HEIGHT = 24;
const RULER_HEIGHT = 22;

export class Timeline {
  /** @param {Store} store */
  constructor(store) {
    this.store = store;
    this.scroller = byId('scroller');
    this.tracks = new Surface(byId('tracks'));
    this.ruler = new Surface(byId('ruler'));
    this.minimap = new Surface(byId('minimap'));
    // A canvas without a height is half as tall as it is wide, which would leave the rows no room.
    this.ruler.canvas.style.height = `${RULER_HEIGHT}px`;
    this.minimap.canvas.style.height = `${MINIMAP_HEIGHT}px`;
    this.labels = new Labels(this);
    this.load = minimapLoad(store.trace);
    this.palette = readPalette();
    /** @type {import('./evidence.js').Evidence | null} */
    this.evidence = null;
    this.layout = layOut(store, null);
    /**
     * A range that is still being dragged out.
     * @type {Span | null}
     */
    this.draft = null;
    /**
     * The slice whose waker was followed, so that its arrow stays.
     * @type {Choice | null}
     */
    this.origin = null;
    /** The key and kind of the row that the keyboard is on. */
    this.cursor = '';
    this.frame = 0;
    this.follow(store);
  }

  /** @param {Store} store */
  follow(store) {
    store.watch(['finding'], () => {
      const finding = store.trace.findings[Number(store.now.finding) - 1];
      this.evidence = finding ? evidenceOf(store, finding) : null;
    });
    store.watch(['finding', 'search', 'focus', 'toggled'], () => {
      this.layout = layOut(store, this.evidence);
      byId('extent').style.height = `${this.layout.height}px`;
    });
    store.watch(['finding', 'search', 'focus'], () => {
      this.scroller.scrollTo(0, 0);
      this.cursor = '';
    });
    store.watch(['slice'], () => {
      const { slice } = store.now;
      this.origin = null;
      if (slice) this.cursor = `${slice.track.key} ${slice.irq ? 'irqs' : 'strip'}`;
    });
    store.watch(['finding', 'search', 'focus', 'event', 'toggled', 'view', 'range', 'slice'],
      () => this.redraw());
    this.scroller.addEventListener('scroll', () => {
      store.set({ scroll: String(Math.round(this.scroller.scrollTop) || '') });
      this.redraw();
    });
    window.addEventListener('hashchange', () => this.restoreScroll());
    new ResizeObserver(() => this.redraw()).observe(this.scroller);
  }

  repaint() {
    this.palette = readPalette();
    this.redraw();
  }

  redraw() {
    this.frame = this.frame || requestAnimationFrame(() => {
      const start = performance.now();
      this.frame = 0;
      this.draw();
      performance.clearMeasures('draw');
      performance.measure('draw', { start });
    });
  }

  /** @param {number} y on the canvas */
  rowIndexAt(y) {
    const { rows } = this.layout;
    const at = y + this.scroller.scrollTop;
    return bisect(0, rows.length, (index) => rows[index].top + rows[index].height <= at);
  }

  /** @param {Track} track @param {boolean} irq */
  rowOf(track, irq) {
    return this.layout.rowsByKey.get(`${track.key} ${irq ? 'irqs' : 'strip'}`);
  }

  /**
   * If it has been scrolled away from, the first row on the screen takes its place.
   * @returns {Row | undefined}
   */
  get cursorRow() {
    const { scrollTop, clientHeight } = this.scroller;
    const row = this.layout.rowsByKey.get(this.cursor);
    return row && row.top + row.height > scrollTop && row.top < scrollTop + clientHeight ? row
      : this.layout.rows[this.rowIndexAt(0)];
  }

  /** @param {Row} row */
  moveCursor({ key, kind, top, height }) {
    const { scrollTop, clientHeight } = this.scroller;
    this.cursor = `${key} ${kind}`;
    this.scroller.scrollTo(0, Math.min(top, Math.max(scrollTop, top + height - clientHeight)));
    this.redraw();
  }

  /**
   * Opens or closes its section, or its track's load.
   * @param {Row} row
   */
  toggle({ key, kind }) {
    this.store.toggle(key);
    this.cursor = `${key} ${this.layout.rowsByKey.has(`${key} ${kind}`) ? kind : 'strip'}`;
  }

  /** To where the address says, or else to its slice. */
  restoreScroll() {
    const { scroll, slice } = this.store.now;
    if (scroll) this.scroller.scrollTo(0, Number(scroll));
    else if (slice) this.reveal(slice);
  }

  /**
   * Opens its section, and scrolls to it.
   * @param {Choice} choice
   */
  reveal({ track, irq }) {
    const section = this.layout.hidden.get(track);
    if (section) this.store.toggle(section);
    const row = this.rowOf(track, irq);
    const { scrollTop, clientHeight } = this.scroller;
    if (row && (row.top < scrollTop || row.top + row.height > scrollTop + clientHeight)) {
      this.scroller.scrollTo(0, row.top - clientHeight / 2);
    }
  }

  /** @param {Surface} surface @param {number} height @param {Span} view @returns {Scene} */
  begin(surface, height, view) {
    const { store, palette } = this;
    surface.begin(this.scroller.clientWidth, height, view, palette);
    return { store, surface, palette, overlays: [] };
  }

  draw() {
    const { store, evidence } = this;
    const { view } = store.now;
    const range = this.draft || store.now.range;
    const scrolled = Math.round(this.scroller.scrollTop);
    const height = this.scroller.clientHeight;
    const rows = this.layout.rows.slice(this.rowIndexAt(0), this.rowIndexAt(height) + 1);
    const scene = this.begin(this.tracks, height, view);
    this.drawRows(scene, rows, scrolled);
    if (!store.trace.isOverview) this.drawSlices(scene, rows, scrolled);
    drawRange(scene, range);
    drawRuler(this.begin(this.ruler, RULER_HEIGHT, view), range);
    const whole = store.fit(store.trace.whole);
    const small = this.begin(this.minimap, MINIMAP_HEIGHT, whole);
    drawMinimap(small, this.load, view);
    drawStalls(small, null, 0);
    this.labels.show(rows, scrolled, evidence ? evidence.caption(view) : '');
  }

  /** @param {Scene} scene @param {Row[]} rows @param {number} scrolled */
  drawRows(scene, rows, scrolled) {
    const { surface, palette, overlays, store: { trace } } = scene;
    const sampler = new Sampler(surface.columns(trace), surface.nsPerPixel, trace.isOverview);
    for (const { kind, tracks, top: rowTop, height } of rows) {
      const [top, track] = [rowTop - scrolled, tracks[0]];
      if (kind === 'load') {
        drawLoad(scene, sumLoad(tracks, loadEdges(trace, surface, tracks)), top + 4, height - 4);
        overlays.push(() => drawClaims(scene, tracks, top + 4, height - 4));
      } else if (kind === 'samples') {
        const { profile } = scene.store;
        const found = this.evidence && this.evidence.audit;
        const audit = found && found.profile === profile ? found : { profile, due: 0 };
        overlays.push(() => drawSamples(scene, audit, top + 2, height - 4));
      } else if (kind === 'strip') {
        drawStrip(scene, track, sampler.take(track), top + 2, height - 4);
        drawFocus(scene, track, sampler, top + height);
        overlays.push(() => drawStalls(scene, track, top));
      } else if (kind === 'irqs') {
        drawIrqs(scene, track, sampler.take(track), top - 1, height - 1);
      }
    }
    surface.show();
    for (const time of ticksOf(surface).times) {
      surface.box(palette.ink, Math.round(surface.xOf(time)), 0, 1, surface.height, 0.07);
    }
    for (const overlay of overlays) overlay();
  }

  /**
   * The arrows, and a frame around the chosen slice.
   * @param {Scene} scene @param {Row[]} rows @param {number} scrolled
   */
  drawSlices(scene, rows, scrolled) {
    const { surface, palette, store: { trace, now: { slice } } } = scene;
    /** @type {import('./draw_wakes.js').Middle} */
    const middleOf = (track, irq) => {
      const row = this.rowOf(track, irq);
      return row ? row.top - scrolled + row.height / 2 : null;
    };
    const strips = rows.filter((row) => row.kind === 'strip').map((row) => row.tracks[0]);
    drawWakes(scene, strips.filter((track) => track.who), middleOf);
    for (const choice of [this.origin, slice]) {
      const thread = choice && !choice.irq &&
        ownerOf(trace, choice.track, choice.track.lane.indexAt(choice.time));
      if (choice && thread) drawChosenWake(scene, thread, choice.time, middleOf);
    }
    const row = slice && this.rowOf(slice.track, slice.irq);
    if (!slice || !row) return;
    const [start, end] = spanOf(slice);
    if (end < surface.view[0] || start > surface.view[1]) return;
    const [left, right] = surface.columnsAt([start, end]).xs;
    surface.pen.strokeStyle = palette.ink;
    surface.pen.lineWidth = 2;
    surface.pen.strokeRect(left, row.top - scrolled + 1, Math.max(1, right - left), row.height - 2);
  }
}
