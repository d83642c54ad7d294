/** The names beside the rows, with each one's share of the view. */
import { byId, element, fill } from './dom.js';
import { sayClaims } from './draw_load.js';
import { BUSY, INTERRUPTED, UNKNOWN, spellShare, total } from './terms.js';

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
 * @param {Timeline} timeline @param {Row} row
 */
function figuresOf({ store: { trace, now }, tracks: surface }, { kind, tracks, isFirst }) {
  if (!tracks.length || (!isFirst && kind !== 'irqs')) return [];
  const span = trace.around(now.view);
  const share = shareOf(tracks, kind === 'irqs' ? INTERRUPTED : BUSY, span);
  return [spellShare(share, shareOf(tracks, [UNKNOWN], span)),
    kind === 'load' ? sayClaims(trace, surface, tracks) : ''];
}

/** @param {Timeline} timeline @param {Row} row */
function labelFor(timeline, row) {
  const figures = row.kind === 'heading' ? [element('span.caption')]
    : [element('span.figure'), element('span.claim')];
  const made = element(`div.label.${row.kind}`, ...namesOf(row), ...figures);
  made.addEventListener('click', () => timeline.toggle(row));
  made.id = `row-${row.key}-${row.kind}`;
  made.setAttribute('role', 'option');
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
  /** @param {Timeline} timeline */
  constructor(timeline) {
    this.timeline = timeline;
    /** @type {Map<Row, ReturnType<typeof labelFor>>} */
    this.shown = new Map();
  }

  /** @param {Row[]} rows @param {number} scrolled @param {string} caption of the evidence */
  show(rows, scrolled, caption) {
    const { timeline, shown } = this;
    const cursor = timeline.cursorRow;
    for (const [row, { made }] of shown) {
      if (rows.includes(row)) continue;
      made.remove();
      shown.delete(row);
    }
    for (const row of rows) {
      const label = shown.get(row) || labelFor(timeline, row);
      if (!shown.has(row)) byId('labels').append(label.made);
      shown.set(row, label);
      label.made.style.top = `${row.top - scrolled}px`;
      label.made.classList.toggle('cursor', row === cursor);
      if (row === cursor) timeline.scroller.setAttribute('aria-activedescendant', label.made.id);
      const texts = row.key === 'evidence' ? [caption] : figuresOf(timeline, row);
      texts.forEach((text, index) => {
        if (label.figures[index].textContent !== text) fill(label.figures[index], text);
      });
    }
  }
}
