/** The commands that give the same figures in a terminal, or more detail. */
import { code } from './dom.js';
import { seconds } from './format.js';

/** @param {Record<string, string | null>} options */
function given(options) {
  return Object.entries(options).filter(([, value]) => value !== null).flat();
}

/**
 * Times are on the trace's clock, which may have more digits than a double.
 * @param {Trace} trace @param {string} command @param {Span} span
 * @param {string} [tids] in place of the page's own threads
 */
function commandFor(trace, command, [start, end], tids) {
  const { words, start_ns } = trace.description;
  const stamp = (/** @type {number} */ ns) => seconds(BigInt(start_ns) + BigInt(ns));
  const threads = tids ? ['-t', tids] : [words.system_wide && '--system-wide',
    ...given({ '-p': words.pid, '--tree': words.tree, '-t': words.tid, '--cgroup': words.cgroup })];
  // With a STOP, a switch at the very end of the trace would be left out.
  const isOpen = end === trace.length && !trace.description.is_partial;
  return ['cpuwhy', command, '-i', words.input || 'FILE', ...threads, ...given({ '-C': words.cpu }),
    (start > 0 || !isOpen) && `--time ${stamp(start)},${isOpen ? '' : stamp(end)}`,
  ].filter(Boolean).join(' ');
}

/**
 * For what the panel sums. Where threads are picked it names them, and there is none without any.
 * @param {Store} store @param {string} command
 * @param {Track[] | null} threads those that have a part in the figures; null if they are of CPUs
 */
export function commandLine({ trace, summed, picked }, command, threads) {
  if (!picked || !threads) return code(commandFor(trace, command, summed));
  const tids = [...new Set(threads.map(({ who }) => who && who.tid))].filter(Boolean).join(',');
  return tids ? code(commandFor(trace, command, summed, tids)) : null;
}

/**
 * How to get what an overview lacks. For all of it, the command would only make it again.
 * @param {Trace} trace @param {string} what the span is called @param {Span} span
 */
export function wayToDetail(trace, what, span) {
  if (span[1] - span[0] >= trace.length) {
    return ['Zoom in, or select a part, for the command that gives its single slices.'];
  }
  const { symfs, kallsyms, vmlinux } = trace.description.words;
  const symbols = given({ '--symfs': symfs, '--kallsyms': kallsyms, '-k': vmlinux });
  return [`For the single slices of ${what}, run `,
    code([commandFor(trace, 'view -o detail.html', span), ...symbols].join(' '))];
}
