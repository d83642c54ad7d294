/** What surrounds the timeline: the header, the notice, the toolbar, the theme and the help. */
import { wayToDetail } from './commands.js';
import { byId, element, fill, inputById, keyed } from './dom.js';
import { counted, duration, printable, seconds } from './format.js';
import {
  ASLEEP, HARDIRQ, OUTSIDE, QUEUED, RUNNING, SOFTIRQ, STALLED, TERM_KEYS, TERM_NAMES, THROTTLED,
  UNKNOWN,
} from './terms.js';

/** What follows from each blind spot of a source. */
const UNSEEN = {
  wakeups: 'wake-ups, so a sleep lasts until the thread runs',
  hardirq: 'interrupts, which stay in running and idle time',
  throttled: 'quotas, whose time stays in queued',
  idle: 'other programs, so the rest of each CPU is unknown',
};

/** @param {Trace} trace */
function showSource(trace) {
  const { explain: { source, program }, words, is_partial, offset_ns, program_end } =
    trace.description;
  const subject = program ? program.command : (source.path || 'a live trace').replace(/.*\//, '');
  const scope = Object.entries({ pid: words.pid, tree: words.tree, tid: words.tid,
    cgroup: words.cgroup, CPU: words.cpu })
    .filter(([, value]) => value).map((pair) => `for ${pair.join(' ')}`);
  const unseen = Object.entries(UNSEEN).filter(([sight]) => !trace.sees(sight));
  const names = unseen.map(([, text]) => text.split(',')[0]);
  const blind = element('abbr', `does not see ${names.join(', ')}`);
  blind.title = unseen.map(([, text]) => `It does not see ${text}.`).join('\n');
  const length = duration(trace.length);
  const facts = [program_end && program_end.replace(/\.$/, ''),
    is_partial ? `a part: ${length} from +${seconds(offset_ns)} s` : length,
    trace.cpus.length && counted(trace.cpus.length, 'CPU'),
    ...scope, source.hostname, source.kernel && `Linux ${source.kernel}`].filter(Boolean);
  document.title = `${printable(subject)} · cpuwhy`;
  fill(byId('source'), element('b', subject), ...facts.map((fact) => element('span', `${fact}`)),
    trace.cpus.length > 0 && unseen.length > 0 && blind);
}

/** @param {Trace} trace */
function showLegend(trace) {
  if (!trace.cpus.length) return;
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

/** @param {Timeline} timeline */
export function attachChrome(timeline) {
  const { store } = timeline;
  const search = inputById('search');
  const help = /** @type {HTMLDialogElement} */ (byId('help'));
  showSource(store.trace);
  showLegend(store.trace);
  attachNotice(store);
  attachTheme(timeline);
  search.addEventListener('input', () => store.set({ search: search.value }));
  store.watch(['search'], () => { search.value = store.now.search; });
  const clicks = {
    'zoom-in': () => store.zoom(0.5, 0.5),
    'zoom-out': () => store.zoom(2, 0.5),
    'zoom-all': () => store.jump({ view: store.trace.whole }),
    'show-help': () => help.showModal(),
    'close-help': () => help.close(),
  };
  for (const [id, act] of Object.entries(clicks)) byId(id).addEventListener('click', act);
}
