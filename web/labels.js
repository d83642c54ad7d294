/** The names beside the rows, with each one's share of the view. */
import { button, byId, element, fill } from './dom.js';
import { percent } from './format.js';
import { fairClaimOf } from './readings.js';
import { TALL_LOAD } from './rows.js';
import { BUSY, INTERRUPTED, UNKNOWN, total } from './terms.js';

/** @param {Track[]} tracks @param {number[]} terms @param {Span} span */
export function shareOf(tracks, terms, span) {
  const ns = tracks.reduce((sum, track) => sum + total(track.lane.sum(span), terms), 0);
  return ns / tracks.length / (span[1] - span[0] || 1);
}

/** @param {Row} row */
function namesOf({ kind, tracks: [track], label, isFirst }) {
  if (kind === 'irqs') return [element('span.minor', 'interrupts')];
  if (!isFirst) return [element('span.minor', track.who ? 'states' : 'threads')];
  if (!track || !track.who) return [element('b', label)];
  return [element('span.name', track.who.comm || 'thread'), element('span.id', `${track.who.tid}`)];
}

/**
 * What follows the names, and changes with the view.
 * @param {Row} row @param {Span} span
 */
function figuresOf({ kind, tracks, isFirst, height }, span) {
  if (!tracks.length || (!isFirst && kind !== 'irqs')) return [];
  const spell = (/** @type {number} */ share) =>
    (!share && shareOf(tracks, [UNKNOWN], span) === 1 ? '-' : percent(share));
  if (kind === 'irqs') return [spell(shareOf(tracks, INTERRUPTED, span))];
  const claim = kind === 'load' && fairClaimOf(tracks, span);
  const said = claim && `top says ${percent(claim.busy)}${height < TALL_LOAD ? '' : ' on average'}`;
  return [spell(shareOf(tracks, BUSY, span)), said || ''];
}

/** @param {Store} store @param {Row} row */
function labelFor(store, row) {
  const figures = row.kind === 'heading' ? [element('span.caption')]
    : [element('span.figure'), element('span.claim')];
  const made = button(`.label.${row.kind}`, () => store.toggle(row.key), ...namesOf(row),
    ...figures);
  const who = row.tracks.length ? row.tracks[0].who : null;
  if (who) {
    made.title = [row.label, who.pid !== null ? `in ${who.program}[${who.pid}]` : '', who.cgroup]
      .filter(Boolean).join('\n');
  }
  made.classList.toggle('outside', row.tracks.some((track) => !track.inScope));
  made.dataset.key = row.key;
  made.style.height = `${row.height}px`;
  return { made, figures };
}

/** A label is made when its row comes on the screen, so that zooming changes only figures. */
export class Labels {
  /** @param {Store} store */
  constructor(store) {
    this.store = store;
    /** @type {Map<Row, ReturnType<typeof labelFor>>} */
    this.shown = new Map();
  }

  /** @param {Row[]} rows @param {number} scrolled @param {string} caption of the evidence */
  show(rows, scrolled, caption) {
    const { store, shown } = this;
    const span = store.trace.around(store.now.view);
    for (const [row, { made }] of shown) {
      if (rows.includes(row)) continue;
      made.remove();
      shown.delete(row);
    }
    for (const row of rows) {
      const label = shown.get(row) || labelFor(store, row);
      if (!shown.has(row)) byId('labels').append(label.made);
      shown.set(row, label);
      label.made.style.top = `${row.top - scrolled}px`;
      (row.key === 'evidence' ? [caption] : figuresOf(row, span)).forEach((text, index) => {
        if (label.figures[index].textContent !== text) fill(label.figures[index], text);
      });
    }
  }
}
