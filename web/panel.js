/** The panel under the timeline, and its tabs. */
import { clamp } from './arrays.js';
import { button, byId, code, fill } from './dom.js';
import { onDrag } from './mouse.js';
import { flamePane } from './pane_flame.js';
import { histogramsPane } from './pane_histograms.js';
import { ledgerPane } from './pane_ledger.js';
import { longestPane } from './pane_longest.js';
import { slicePane } from './pane_slice.js';
import { stacksPane } from './pane_stacks.js';
import { attachRange } from './range.js';
import { stallsPane } from './stalls.js';

const LEAST_HEIGHT = 36;
const KEY_PIXELS = 40;

/** @param {Trace} trace */
function warnOfCache({ description: { words, explain } }) {
  if (explain.source.path || !words.input) return;
  byId('cached').hidden = false;
  fill(byId('cached'), 'The commands on this page read ', code(words.input),
    ', which the next live run replaces. Copy it to keep it.');
}

function attachSplitter() {
  const panel = byId('panel');
  const raise = (/** @type {number} */ pixels) => {
    panel.style.height = `${clamp(panel.offsetHeight + pixels, LEAST_HEIGHT, innerHeight)}px`;
  };
  onDrag(byId('splitter'),
    () => ({ move: ({ clientY }) => raise(panel.getBoundingClientRect().top - clientY) }));
  byId('splitter').addEventListener('keydown', (event) => {
    if (event.key !== 'ArrowUp' && event.key !== 'ArrowDown') return;
    event.preventDefault();
    raise(event.key === 'ArrowUp' ? KEY_PIXELS : -KEY_PIXELS);
  });
}

/**
 * Only those that the trace has anything for.
 * @param {Timeline} timeline
 * @returns {{key: string, name: string, build: () => import('./dom.js').Child[]}[]}
 */
function tabsOf(timeline) {
  const { store } = timeline;
  const ofStacks = [{ key: 'stacks', name: 'Stacks', build: () => stacksPane(store) },
    { key: 'flame', name: 'Flame graph', build: () => flamePane(store) }];
  if (!store.trace.hasSchedule) return ofStacks;
  return [
    { key: 'ledger', name: 'Ledger', build: () => ledgerPane(store) },
    ...ofStacks,
    { key: 'histograms', name: 'Histograms', build: () => histogramsPane(store) },
    { key: 'longest', name: 'Longest', build: () => longestPane(timeline) },
    { key: 'slice', name: 'Slice', build: () => slicePane(timeline) },
    ...store.trace.description.stalls.length
      ? [{ key: 'stalls', name: 'Stalls', build: () => stallsPane(timeline) }] : [],
  ];
}

/** @param {Timeline} timeline */
export function attachPanel(timeline) {
  const { store } = timeline;
  const [tabs, pane] = [tabsOf(timeline), byId('pane')];
  const show = () => {
    const shown = tabs.find((tab) => tab.key === store.now.tab) || tabs[0];
    fill(byId('tabs'), ...tabs.map(({ key, name }) => {
      const tab = button('', () => store.set({ tab: key }), name);
      tab.dataset.tab = key;
      tab.setAttribute('role', 'tab');
      tab.setAttribute('aria-selected', String(key === shown.key));
      return tab;
    }));
    fill(pane, ...shown.build());
  };
  store.watch(['tab', 'range', 'slice', 'search', 'focus', 'flame', 'event', 'frame', 'lead',
    'unit', 'sort', 'finding', 'stall'], show);
  store.watch(['sort'], () => {
    const table = pane.querySelector('.threads');
    pane.scrollTop = table instanceof HTMLElement ? table.offsetTop : 0;
  });
  store.watch(['tab', 'slice', 'search', 'focus', 'flame'], () => pane.scrollTo(0, 0));
  store.watch(['view'], () => {
    if (store.trace.isOverview && ['slice', 'longest'].includes(store.now.tab)) show();
  });
  attachRange(store);
  warnOfCache(store.trace);
  attachSplitter();
}
