/** What surrounds the timeline: the header, the notices, the toolbar, the theme and the help. */
import { wayToDetail } from './commands.js';
import { byId, element, fill, inputById, keyed } from './dom.js';
import { counted, duration, percent, printable, seconds } from './format.js';
import { baseName } from './frames.js';
import { shareOf } from './labels.js';
import {
  ASLEEP, HARDIRQ, LEAST_UNKNOWN, OUTSIDE, QUEUED, RUNNING, SOFTIRQ, STALLED, TERM_KEYS, TERM_NAMES,
  THROTTLED, UNKNOWN,
} from './terms.js';

/** @param {Trace} trace */
function showSource(trace) {
  const { explain: { source, program }, words, is_partial, offset_ns, program_end } =
    trace.description;
  const subject = program ? program.command : baseName(source.path || 'a live trace');
  const scope = Object.entries({ pid: words.pid, tree: words.tree, tid: words.tid,
    cgroup: words.cgroup, CPU: words.cpu })
    .filter(([, value]) => value).map((pair) => `for ${pair.join(' ')}`);
  const length = duration(trace.length);
  const facts = [program_end && program_end.replace(/\.$/, ''),
    is_partial ? `a part: ${length} from +${seconds(offset_ns)} s` : length,
    trace.cpus.length && counted(trace.cpus.length, 'CPU'),
    ...scope, source.hostname, source.kernel && `Linux ${source.kernel}`].filter(Boolean);
  document.title = `${printable(subject)} · cpuwhy`;
  fill(byId('source'), element('b', subject), ...facts.map((fact) => element('span', `${fact}`)));
}

/** @param {Trace} trace */
function showBlindSpots(trace) {
  const { unseen, explain: { quality } } = trace.description;
  const unknown = trace.hasSchedule ? shareOf(trace.cpus, [UNKNOWN], trace.whole) : 0;
  const sentences = [
    unknown >= LEAST_UNKNOWN && `${percent(unknown)} of the CPUs' time is unknown; ` +
      'it is striped, and a figure with ≥ leaves it out.',
    quality.lost_events > 0 && `The trace lost ${counted(quality.lost_events, 'event')}.`,
    quality.damaged_parts > 0 && `The file has ${counted(quality.damaged_parts, 'damaged part')}.`,
    quality.truncated && 'The file is cut short.',
    trace.hasSchedule && unseen,
  ].filter(Boolean);
  byId('blind').hidden = !sentences.length;
  fill(byId('blind'), sentences.join(' '));
}

/** @param {Trace} trace */
function showLegend(trace) {
  if (!trace.hasSchedule) return;
  const hasOutside = trace.threads.some((track) => !track.inScope);
  const terms = [RUNNING, ...hasOutside ? [OUTSIDE] : [], HARDIRQ, SOFTIRQ, QUEUED, THROTTLED,
    STALLED, ASLEEP, UNKNOWN].filter((term) => trace.sees(TERM_KEYS[term]));
  const nameOf = (/** @type {number} */ term) =>
    (term === STALLED ? 'blocked: lock, I/O, memory' : TERM_NAMES[term]);
  fill(byId('legend'), ...terms.map((term) => keyed(TERM_KEYS[term], nameOf(term))),
    keyed('load', 'true load'),
    trace.cpus.some((cpu) => cpu.readings.length) && keyed('claim', 'top says'),
    trace.cpus.some((cpu) => cpu.hasSteal) && keyed('steal', 'steal'));
}

/** @param {Store} store */
function attachNotice(store) {
  const { trace } = store;
  if (!trace.isOverview) return;
  byId('notice').hidden = false;
  store.watch(['view', 'range'], () => {
    const { range, view } = store.now;
    fill(byId('notice'),
      element('b', `An overview, exact in steps of ${duration(trace.step)}. `),
      !trace.description.words.input && 'The trace was not kept; cpuwhy record makes a FILE. ',
      ...wayToDetail(trace, range ? 'the range' : 'this view', range || trace.around(view)));
  });
}

/** @param {Timeline} timeline */
function attachTheme(timeline) {
  const { store } = timeline;
  const system = matchMedia('(prefers-color-scheme: dark)');
  const isDark = () => (store.now.theme ? store.now.theme === 'dark' : system.matches);
  const apply = () => {
    document.documentElement.className = isDark() ? 'dark' : '';
    fill(byId('theme'), isDark() ? 'Light' : 'Dark');
    timeline.repaint();
  };
  store.watch(['theme'], apply);
  system.addEventListener('change', apply);
  byId('theme').addEventListener('click', () => store.set({ theme: isDark() ? 'light' : 'dark' }));
}

/** @param {Store} store */
function attachSearch(store) {
  const search = inputById('search');
  search.addEventListener('input', () => store.set({ search: search.value, focus: '' }));
  search.addEventListener('keydown', (event) => {
    if (event.key !== 'Escape' && event.key !== 'Enter') return;
    event.preventDefault();
    if (event.key === 'Escape') store.set({ search: '' });
    byId('scroller').focus();
  });
  store.watch(['search'], () => { search.value = store.now.search; });
}

/** @param {Timeline} timeline */
export function attachChrome(timeline) {
  const { store } = timeline;
  const help = /** @type {HTMLDialogElement} */ (byId('help'));
  showSource(store.trace);
  showLegend(store.trace);
  attachNotice(store);
  attachTheme(timeline);
  attachSearch(store);
  showBlindSpots(store.trace);
  byId('work').classList.toggle('only-samples', !store.trace.hasSchedule);
  store.watch(['toggled'], () => {
    byId('answer').hidden = store.isToggled('answer');
    fill(byId('fold'), store.isToggled('answer') ? 'Show the answer' : 'Hide the answer');
  });
  const clicks = {
    'zoom-in': () => store.zoom(0.5, 0.5),
    'zoom-out': () => store.zoom(2, 0.5),
    'zoom-all': () => store.jump({ view: store.trace.whole }),
    'fold': () => store.toggle('answer'),
    'show-help': () => help.showModal(),
    'close-help': () => help.close(),
  };
  for (const [id, act] of Object.entries(clicks)) byId(id).addEventListener('click', act);
}
