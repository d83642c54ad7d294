/** The commands that give the same figures in a terminal, or more detail. */
import { element } from './dom.js';
import { seconds } from './format.js';

/** @param {Record<string, string | null>} options */
function given(options) {
  return Object.entries(options).filter(([, value]) => value !== null).flat();
}

/**
 * Times are on the trace's clock, which may have more digits than a double.
 * @param {Trace} trace @param {string} command @param {Span} span
 */
export function commandFor(trace, command, [start, end]) {
  const { words, start_ns } = trace.description;
  const stamp = (/** @type {number} */ ns) => seconds(BigInt(start_ns) + BigInt(ns));
  const scope = given({ '-p': words.pid, '--tree': words.tree, '-t': words.tid,
    '--cgroup': words.cgroup, '-C': words.cpu });
  // With a STOP, a switch at the very end of the trace would be left out.
  const isOpen = end === trace.length && !trace.description.is_partial;
  return ['cpuwhy', command, '-i', words.input || 'FILE', ...scope,
    words.system_wide && '--system-wide',
    (start > 0 || !isOpen) && `--time ${stamp(start)},${isOpen ? '' : stamp(end)}`,
  ].filter(Boolean).join(' ');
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
    element('code', [commandFor(trace, 'view -o detail.html', span), ...symbols].join(' '))];
}
