/** The names beside the rows, with each one's share of the view. */
import { button, element } from './dom.js';
import { percent } from './format.js';
import { fairClaimOf } from './readings.js';
import { BUSY, INTERRUPTED, total } from './terms.js';

/** @param {Track[]} tracks @param {number[]} terms @param {Span} span */
export function shareOf(tracks, terms, span) {
  const ns = tracks.reduce((sum, track) => sum + total(track.lane.sum(span), terms), 0);
  return ns / tracks.length / (span[1] - span[0]);
}

/** @param {Row} row @param {Span} span */
function contentOf({ kind, tracks, label, isFirst }, span) {
  if (kind === 'samples') return [element('span.name', label)];
  const figure = (/** @type {number[]} */ terms) =>
    element('span.figure', percent(shareOf(tracks, terms, span)));
  if (kind === 'irqs') return [element('span.minor', 'interrupts'), figure(INTERRUPTED)];
  const { who } = tracks[0];
  if (!isFirst) return [element('span.minor', who ? 'states' : 'threads')];
  const name = who ? [element('span.name', who.comm || 'thread'), element('span.id', `${who.tid}`)]
    : [element('span.name', element('b', label))];
  const claim = kind === 'load' && fairClaimOf(tracks, span);
  return [...name, figure(BUSY), claim && element('span.claim', `top says ${percent(claim.busy)}`)];
}

/** @param {Store} store @param {Row} row @param {number} top @param {string} caption */
export function labelFor(store, row, top, caption) {
  const content = row.kind === 'heading'
    ? [element('b', row.label), element('span.caption', caption)]
    : contentOf(row, store.trace.around(store.now.view));
  const made = button(`.label.${row.kind}`, () => store.toggle(row.key), ...content);
  const who = row.tracks.length ? row.tracks[0].who : null;
  if (who) {
    made.title = [row.label, who.pid !== null && `in ${who.program}[${who.pid}]`, who.cgroup]
      .filter(Boolean).join('\n');
  }
  made.classList.toggle('outside', row.tracks.some((track) => !track.inScope));
  made.dataset.key = row.key;
  made.style.top = `${top}px`;
  made.style.height = `${row.height}px`;
  return made;
}
