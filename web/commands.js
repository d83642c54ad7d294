/** The commands that give the same figures in a terminal, or more detail. */
import { seconds } from './format.js';

/**
 * Times are on the trace's clock, which may have more digits than a double.
 * @param {Trace} trace @param {string} command @param {Span} span
 */
export function commandFor(trace, command, [start, end]) {
  const { words, start_ns } = trace.description;
  const stamp = (/** @type {number} */ ns) => seconds(BigInt(start_ns) + BigInt(ns));
  const scope = Object.entries({ '-p': words.pid, '-t': words.tid, '--cgroup': words.cgroup,
    '-C': words.cpu }).filter(([, value]) => value !== null).flat();
  // With a STOP, a switch at the very end of the trace would be left out.
  const isOpen = end === trace.length && !trace.description.is_partial;
  return ['cpuwhy', command, '-i', words.input || 'FILE', ...scope,
    words.system_wide && '--system-wide',
    (start > 0 || !isOpen) && `--time ${stamp(start)},${isOpen ? '' : stamp(end)}`,
  ].filter(Boolean).join(' ');
}
