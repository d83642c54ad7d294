/** The ledger of the range, as `cpuwhy cpus` and `cpuwhy threads` give it. */
import { commandLine } from './commands.js';
import { bar, button, choices, element, fill } from './dom.js';
import { count, percent } from './format.js';
import { sumLedger } from './sums.js';
import { BUSY, UNKNOWN, spellShare, total } from './terms.js';

/** @typedef {import('./sums.js').LedgerRow} LedgerRow */

const FIRST_ROWS = 40;
const UNITS = { ms: 'ms', ns: 'ns', share: '%' };

/** @param {Store} store @param {string} key @param {number | null} value */
function spell({ now: { unit }, summed }, key, value) {
  if (value === null) return '-';
  if (key === 'top_says') return percent(value);
  if (!key.endsWith('_ns') || unit === 'ns' || !value) return count(value);
  if (unit === 'share') return `${(100 * value / (summed[1] - summed[0])).toFixed(1)}%`;
  const us = Math.round(value / 1000);
  return `${count(Math.floor(us / 1000))}.${String(us % 1000).padStart(3, '0')}`;
}

/** @param {Store} store @param {LedgerRow} row */
function lineFor(store, { track, sums, cells }) {
  const length = store.summed[1] - store.summed[0] || 1;
  return element('tr', element('th', track.name), element('td', bar(sums)),
    element('td', spellShare(total(sums, BUSY) / length, sums[UNKNOWN] / length)),
    ...Object.entries(cells).map(([key, value]) => {
      const cell = element(value ? 'td' : 'td.nothing', spell(store, key, value));
      cell.dataset.key = key;
      if (value && key.endsWith('_ns')) cell.title = `${count(value)} ns`;
      return cell;
    }));
}

/** @param {Store} store @param {string} command @param {LedgerRow[]} rows */
function tableFor(store, command, rows) {
  const isOfThreads = command === 'threads';
  const heading = (/** @type {string} */ key, /** @type {string} */ name) => element('th',
    isOfThreads ? button(store.now.sort === key ? '.sorted' : '', () => store.set({ sort: key }),
      name) : name);
  const corner = element('th', isOfThreads ? 'thread'
    : choices(UNITS, store.now.unit, (unit) => store.set({ unit })));
  corner.setAttribute('colspan', '2');
  const keys = Object.keys(rows[0].cells);
  const body = element('tbody');
  const more = button('.more', () => addRows());
  const addRows = () => {
    const shown = body.childElementCount;
    body.append(...rows.slice(shown, 2 * shown + FIRST_ROWS).map((row) => lineFor(store, row)));
    more.hidden = body.childElementCount === rows.length;
    fill(more, `${count(rows.length - body.childElementCount)} more`);
  };
  addRows();
  return element(`div.${command}`,
    element('table',
      element('thead', element('tr', corner, heading('', isOfThreads ? 'on CPU' : 'busy'),
        ...keys.map((key) => heading(key, key.replace('_ns', '').replace('_', ' '))))),
      body),
    more,
    commandLine(store, command, isOfThreads ? rows.map(({ track }) => track) : null));
}

/** @param {Store} store */
function whyNoThreads(store) {
  if (store.focus) return 'No thread of this role has any time here.';
  if (!store.picked) return 'No thread in the scope has any time here.';
  const isOutside = store.trace.threads.some((track) => !track.inScope && store.finds(track));
  return 'No thread in the scope matches the search here.' +
    (isOutside ? ' Those in the timeline are outside the scope.' : '');
}

/** @param {Store} store */
export function ledgerPane(store) {
  const { sort } = store.now;
  const { cpus, threads } = sumLedger(store.trace, store.summed, (track) => store.counts(track));
  const size = (/** @type {LedgerRow} */ row) =>
    (sort ? Number(row.cells[sort]) : total(row.sums, BUSY));
  threads.sort((a, b) => size(b) - size(a));
  const tables = [cpus.length > 0 && tableFor(store, 'cpus', cpus),
    threads.length ? tableFor(store, 'threads', threads) : element('p.empty', whyNoThreads(store))];
  return [element('div.tables', ...store.picked ? tables.reverse() : tables)];
}
