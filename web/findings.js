/** The answer: the limits, and the findings with their gains. A click on one shows its evidence. */
import { button, byId, code, element, fill } from './dom.js';
import { evidenceOf } from './evidence.js';
import { counted, duration } from './format.js';
import { showTimeline } from './moves.js';

const OPEN_LIMITS = 2;
/** As in src/diagnosis/gains/gain.h, so that a gain's two wordings agree. */
const LEAST_GAIN = 1.05;
const ONLY_SAMPLES = 'This trace has only samples, so the page shows its profile. It has no ' +
  'scheduler events, and so nothing of slices, waits or what limits a program. ' +
  'A trace by cpuwhy record or perf sched record has those.';

/** @param {Store} store @param {number} index */
function zoomTo(store, index) {
  const { view } = evidenceOf(store, store.trace.findings[index]);
  if (store.isToggled('evidence')) store.toggle('evidence');
  store.jump({ finding: String(index + 1), view, search: '', focus: '', event: '', slice: null });
}

/**
 * The cursor goes there too, which shows even where the view stays as it is.
 * @param {Timeline} timeline @param {number} index
 */
function goTo(timeline, index) {
  zoomTo(timeline.store, index);
  timeline.moveCursor(timeline.layout.rows[1]);
  timeline.scroller.focus();
  showTimeline();
}

/** @param {Gain} gain */
function sayGain({ speedup, latency }) {
  const isLatency = speedup < LEAST_GAIN && latency >= LEAST_GAIN ** 2;
  const factor = isLatency ? latency : speedup;
  const digits = factor >= 19.5 ? 0 : factor >= 1.5 ? 1 : 2;
  return `its fix: ${factor.toFixed(digits)}× ${isLatency ? 'as quick' : 'the throughput'}`;
}

/** @param {Store} store @param {Finding} finding @param {number} index */
function itemFor(store, { id, severity, title, impact_ns, gain }, index) {
  const choose = () => {
    zoomTo(store, index);
    /** @type {Element} */ (byId('findings').querySelector('article p'))
      .scrollIntoView({ block: 'nearest' });
  };
  const item = button(`.finding.${severity}`, choose,
    element('span.number', String(index + 1)), element('b', title),
    element('span.about', gain && element('span.worth', sayGain(gain)),
      element('span.severity', severity), ` · ${id}`,
      impact_ns > 0 && ` · ${duration(impact_ns)}`));
  item.setAttribute('aria-current', String(store.now.finding === String(index + 1)));
  return item;
}

/** @param {Timeline} timeline @param {number} index */
function textFor(timeline, index) {
  const { store: { trace }, evidence } = timeline;
  const { summary, advice, command, gain, gain_reason } = trace.findings[index];
  const lines = (/** @type {string} */ what, /** @type {string | null} */ text) =>
    (text ? text.split('\n').map((line) => element(what, line)) : []);
  const isWhole = evidence && evidence.view[1] - evidence.view[0] >= trace.length;
  return element('article',
    trace.findings.length > 1 && element('h2', `About finding ${index + 1}`),
    ...lines('p', summary),
    ...lines(gain ? 'p.gain' : 'p.gain.note',
      gain ? gain.summary : gain_reason && `No estimate of a gain: ${gain_reason}.`),
    ...lines('p.advice', advice), command && element('p', code(command)),
    element('p.next', button('', () => goTo(timeline, index),
      isWhole ? 'Go to the evidence' : 'Zoom to the evidence'),
    isWhole && element('span.note', 'It spans the whole trace.')));
}

/** @param {Trace} trace */
function showLimits(trace) {
  const { explain: { limits }, is_clear } = trace.description;
  const verdict = !trace.hasSchedule ? ONLY_SAMPLES
    : trace.findings.length ? null
    : is_clear ? 'No findings.'
    : 'No findings, but too much of this time is unknown to be sure that there is no fault.';
  const lines = limits.map(({ summary }) => element('p.limit', summary));
  const rest = lines.splice(trace.findings.length ? 1 : OPEN_LIMITS);
  byId('limits').hidden = !lines.length && !verdict;
  fill(byId('limits'), lines.length > 0 && element('h2', 'The limit'), ...lines,
    rest.length > 0 &&
      element('details', element('summary', counted(rest.length, 'more program')), ...rest),
    verdict && element('p.verdict', verdict));
}

/** @param {Timeline} timeline */
export function attachFindings(timeline) {
  const { store } = timeline;
  const { findings } = store.trace;
  showLimits(store.trace);
  byId('findings').hidden = !findings.length;
  store.watch(['finding'], () => {
    const index = Number(store.now.finding) - 1;
    const items = findings.map((each, at) => itemFor(store, each, at));
    fill(byId('findings'), items.length > 0 && element('h2', counted(findings.length, 'finding')),
      ...items, index in findings && textFor(timeline, index));
  });
}
