/** The panel under the timeline: its tabs, and the range that they sum. */
import { clamp } from './arrays.js';
import { button, byId, element, fill, inputById } from './dom.js';
import { duration, parseSeconds, seconds } from './format.js';
import { onDrag } from './mouse.js';
import { zoomToChosen } from './moves.js';
import { flamePane } from './pane_flame.js';
import { histogramsPane } from './pane_histograms.js';
import { ledgerPane } from './pane_ledger.js';
import { slicePane } from './pane_slice.js';
import { stallsPane } from './stalls.js';

const LEAST_HEIGHT = 36;

/** @param {Store} store */
function attachRange(store) {
  const inputs = [inputById('from'), inputById('to')];
  store.watch(['range'], () => {
    const { summed, now: { range } } = store;
    inputs.forEach((input, index) => { input.value = seconds(summed[index]); });
    fill(byId('range-length'), range ? `${duration(range[1] - range[0])} selected`
      : 'Whole trace. Drag in the ruler for a range, or type it:');
    byId('zoom-range').hidden = byId('clear-range').hidden = !range;
  });
  for (const input of inputs) {
    input.addEventListener('change', () => {
      let [from, to] = inputs.map((each) => parseSeconds(each.value));
      // The end that was typed stays, since the other may be typed next.
      if (from >= to) [from, to] = input === inputs[0] ? [from, store.trace.length] : [0, to];
      store.set({ range: store.rangeBetween(from, to) || store.now.range });
    });
  }
  byId('zoom-range').addEventListener('click', () => zoomToChosen(store));
  byId('clear-range').addEventListener('click', () => store.set({ range: null }));
}

/** @param {Trace} trace */
function warnOfCache({ description: { words, explain } }) {
  if (explain.source.path || !words.input) return;
  byId('cached').hidden = false;
  fill(byId('cached'), 'The commands on this page read ', element('code', words.input),
    ', which the next live run replaces. Copy it to keep it.');
}

/** @param {Timeline} timeline */
export function attachPanel(timeline) {
  const { store } = timeline;
  const tabs = [
    { key: 'ledger', name: 'Ledger', build: () => ledgerPane(store) },
    { key: 'histograms', name: 'Histograms', build: () => histogramsPane(store) },
    { key: 'flame', name: 'Flame graph', build: () => flamePane(timeline) },
    { key: 'slice', name: 'Slice', build: () => slicePane(timeline) },
    ...store.trace.description.stalls.length
      ? [{ key: 'stalls', name: 'Stalls', build: () => stallsPane(timeline) }] : [],
  ];
  const show = () => {
    const shown = tabs.find((tab) => tab.key === store.now.tab) ||
      tabs[store.trace.cpus.length ? 0 : 2];
    fill(byId('tabs'), ...tabs.map(({ key, name }) => {
      const tab = button('', () => store.set({ tab: key }), name);
      tab.dataset.tab = key;
      tab.setAttribute('role', 'tab');
      tab.setAttribute('aria-selected', String(key === shown.key));
      return tab;
    }));
    byId('pane').className = `${shown.key}-pane`;
    fill(byId('pane'), ...shown.build());
  };
  store.watch(['tab', 'range', 'slice', 'search', 'flame', 'unit', 'sort', 'finding', 'stall'],
    show);
  store.watch(['view'], () => {
    if (store.trace.isOverview && store.now.tab === 'slice') show();
  });
  attachRange(store);
  warnOfCache(store.trace);
  onDrag(byId('splitter'), () => ({ move: ({ clientY }) => {
    byId('panel').style.height = `${clamp(innerHeight - clientY, LEAST_HEIGHT, innerHeight)}px`;
  } }));
}
