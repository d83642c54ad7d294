/** The findings and the limits, at the top. A click on a finding zooms to its evidence. */
import { button, byId, element, fill } from './dom.js';
import { evidenceOf } from './evidence.js';
import { duration } from './format.js';

/** @param {Store} store @param {number} index */
function zoomTo(store, index) {
  const { view } = evidenceOf(store, store.trace.findings[index]);
  if (store.isToggled('evidence')) store.toggle('evidence');
  store.jump({ finding: String(index + 1), view, search: '', slice: null });
}

/** @param {Store} store @param {Finding} finding @param {number} index */
function itemFor(store, { id, severity, title, impact_ns, gain }, index) {
  const item = button(`.finding.${severity}`, () => zoomTo(store, index),
    element('span.number', String(index + 1)), element('b', title),
    element('span.about', element('span.severity', severity), ` · ${id}`,
      impact_ns > 0 && ` · ${duration(impact_ns)}`,
      gain && ` · gains ${gain.speedup.toFixed(gain.speedup < 1.5 ? 2 : 1)}×`));
  item.title = 'Zoom to the evidence';
  item.setAttribute('aria-current', String(store.now.finding === String(index + 1)));
  return item;
}

/** @param {Store} store @param {number} index */
function textFor(store, index) {
  const { summary, advice, command, gain, gain_reason } = store.trace.findings[index];
  const lines = (/** @type {string} */ what, /** @type {string | null} */ text) =>
    (text ? text.split('\n').map((line) => element(what, line)) : []);
  return element('article', ...lines('p', summary),
    ...lines('p.gain',
      gain ? gain.summary : gain_reason && `No estimate of a gain: ${gain_reason}.`),
    ...lines('p.advice', advice),
    element('p.next', button('', () => zoomTo(store, index), 'Zoom to the evidence'),
      command && element('code', command)));
}

/** @param {Trace} trace */
function showLimits(trace) {
  const { explain: { limits }, is_clear } = trace.description;
  const doubts = trace.findings.length ? []
    : !trace.cpus.length ? ['This file has no scheduler events, only samples.']
    : !is_clear && trace.sees('idle')
      ? ['Too much of this time is unknown to be sure that there is no fault.'] : [];
  const lines = [...limits.map(({ summary }) => summary), ...doubts];
  byId('limits').hidden = !lines.length;
  fill(byId('limits'), limits.length > 0 && element('h2', 'Limits'),
    element('div', ...lines.map((line) => element('p', line))));
}

/** @param {Store} store */
export function attachFindings(store) {
  const { findings } = store.trace;
  showLimits(store.trace);
  byId('findings').hidden = !findings.length;
  store.watch(['finding'], () => {
    const index = Number(store.now.finding) - 1;
    const scrolled = byId('findings').querySelector('.list');
    const top = scrolled ? scrolled.scrollTop : 0;
    const list = element('div.list', ...findings.map((each, at) => itemFor(store, each, at)));
    fill(byId('findings'), list, index in findings && textFor(store, index));
    list.scrollTop = top;
  });
}
