/** How long the range's slices and waits were, as `cpudist` and `runqlat` count them. */
import { commandLine } from './commands.js';
import { element, keyed } from './dom.js';
import { count, counted } from './format.js';
import { sumHistograms } from './sums.js';
import { ABSENT, Kind } from './terms.js';

const FEWEST_BUCKETS = 8;
/** The colour of each way to leave a CPU. */
const ENDINGS = { preempted: 'queued', throttled: 'throttled', blocked: 'asleep',
  exited: 'outside', new: 'new' };
const CHARTS = [
  { kind: Kind.SLICE, title: 'On a CPU', noun: 'slice', command: 'cpudist' },
  { kind: Kind.OFF, title: 'Off the CPU', noun: 'time', command: 'cpudist -O' },
  { kind: Kind.WAIT, title: 'Waiting for a CPU', noun: 'wait', command: 'runqlat' },
];

/** @param {number} value @param {string[]} units */
function brief(value, units) {
  const power = Math.min(units.length - 1, Math.floor(Math.log10(value) / 3));
  if (!value) return '0';
  const scaled = value / 1000 ** power;
  return `${Number(scaled.toFixed(scaled < 10 ? 1 : 0))}${units[power]}`;
}

/** @param {Record<string, number>} endings */
function sizeOf(endings = {}) {
  return Object.values(endings).reduce((sum, each) => sum + each, 0);
}

/**
 * @param {number} bucket @param {Record<string, number>} endings @param {number} most
 * @param {boolean} isNamed
 */
function columnFor(bucket, endings, most, isNamed) {
  const low = bucket ? 2 ** bucket : 0;
  const size = sizeOf(endings);
  const parts = Object.entries(ENDINGS).filter(([ending]) => endings[ending]);
  const column = element('div.bucket',
    element('span.edge', isNamed && brief(low, ['µs', 'ms', 's'])),
    ...parts.map(([ending, colour]) => {
      const part = element(`i.swatch.${colour}`);
      part.style.height = `calc((100% - 32px) * ${endings[ending] / most})`;
      return part;
    }),
    size > 0 && element('span', brief(size, ['', 'k', 'M'])));
  column.title = [`${count(low)} to ${count(2 ** (bucket + 1) - 1)} µs: ${count(size)}`,
    ...parts.map(([ending]) => `${ending} ${count(endings[ending])}`)].join('\n');
  return column;
}

/**
 * @param {Store} store @param {typeof CHARTS[0]} chart @param {Record<string, number>[]} buckets
 * @param {Track[]} threads
 */
function chartFor(store, { title, noun, command }, buckets, threads) {
  const sizes = Array.from(buckets, sizeOf);
  const spare = Math.max(0, FEWEST_BUCKETS - sizes.length + sizes.findIndex(Boolean));
  const first = Math.max(0, sizes.findIndex(Boolean) - Math.floor(spare / 2));
  const length = Math.max(FEWEST_BUCKETS, sizes.length - first);
  const whole = sizes.reduce((sum, size) => sum + size, 0);
  const used = Object.entries(ENDINGS).filter(([ending]) => buckets.some((each) => each[ending]));
  return element('figure',
    element('figcaption', element('b', title), element('span.note', counted(whole, noun)),
      element('ul.keys', ...used.map(([ending, colour]) => keyed(colour, ending)))),
    element('div.buckets', ...Array.from({ length }, (_, index) => columnFor(first + index,
      buckets[first + index] || {}, Math.max(...sizes), index % Math.ceil(length / 9) === 0))),
    commandLine(store, command, threads));
}

/** @param {Store} store */
export function histogramsPane(store) {
  const { trace, summed } = store;
  const histograms = sumHistograms(trace, summed, (track) => store.counts(track));
  const threads = trace.threads.filter((track) =>
    store.counts(track) && track.lane.sum(summed)[ABSENT] < summed[1] - summed[0]);
  return [element('div.charts',
    ...CHARTS.map((chart) => chartFor(store, chart, histograms.get(chart.kind) || [], threads)))];
}
