/** A range's ledger and histograms, with the keys that the commands' JSON has. */
import { fairClaimOf } from './readings.js';
import {
  BLOCKED, HARDIRQ, IDLE, INTERRUPTED, Kind, OUTSIDE, QUEUED, RUNNING, SOFTIRQ, THROTTLED, UNKNOWN,
  total,
} from './terms.js';

/** @typedef {{track: Track, sums: Float64Array, cells: Record<string, number | null>}} LedgerRow */

/** @param {Trace} trace @param {Span} span */
function countSwitches(trace, span) {
  const switches = new Float64Array(trace.cpuByNumber.length);
  const slices = new Float64Array(trace.threadByNumber.length + 1);
  const preemptions = new Float64Array(slices.length);
  const isSlice = Uint8Array.from(trace.states, (state) => Number(state.kind === Kind.SLICE));
  const isPreempted = Uint8Array.from(trace.states,
    (state) => Number(state.ending === 'preempted' || state.ending === 'throttled'));
  trace.episodes.each(trace.forPoints(span), (state, thread, cpu, amount) => {
    if (!isSlice[state]) return;
    switches[cpu] += amount;
    slices[thread] += amount;
    preemptions[thread] += isPreempted[state] * amount;
  });
  return { switches, slices, preemptions };
}

/**
 * @param {Trace} trace @param {Span} span @param {(track: Track) => boolean} isWanted
 * @returns {{cpus: LedgerRow[], threads: LedgerRow[]}}
 */
export function sumLedger(trace, span, isWanted) {
  const { switches, slices, preemptions } = countSwitches(trace, span);
  const cpus = trace.cpus.filter((track) => track.inScope).map((track) => {
    const sums = track.lane.sum(span);
    const claim = fairClaimOf([track], span);
    return { track, sums, cells: {
      task_ns: sums[RUNNING] + sums[OUTSIDE],
      hardirq_ns: trace.sees('hardirq') ? sums[HARDIRQ] : null,
      softirq_ns: trace.sees('softirq') ? sums[SOFTIRQ] : null,
      idle_ns: trace.sees('idle') ? sums[IDLE] : null,
      unknown_ns: sums[UNKNOWN],
      top_says: claim && claim.busy,
      switches: switches[track.number],
    } };
  });
  const seesIrqs = trace.sees('hardirq') || trace.sees('softirq');
  // One whose only slice ended as the trace began has no intervals, and so no row in the timeline.
  const fleeting = trace.threadByNumber.filter((track) => !track.lane.count);
  const threads = [...trace.threads, ...fleeting].filter(isWanted).map((track) => {
    const sums = track.lane.sum(span);
    return { track, sums, cells: {
      running_ns: sums[RUNNING],
      interrupted_ns: seesIrqs ? total(sums, INTERRUPTED) : null,
      queued_ns: sums[QUEUED],
      throttled_ns: trace.sees('throttled') ? sums[THROTTLED] : null,
      blocked_ns: total(sums, BLOCKED),
      unknown_ns: sums[UNKNOWN],
      slices: slices[track.number],
      preemptions: preemptions[track.number],
    } };
  });
  return { cpus, threads: threads.filter((row) => Object.values(row.cells).some(Boolean)) };
}

/**
 * For each kind of episode, and each of its buckets, the count by ending.
 * @param {Trace} trace @param {Span} span @param {(track: Track) => boolean} isWanted
 */
export function sumHistograms(trace, span, isWanted) {
  const threads = trace.threadByNumber.map(isWanted);
  const cpus = trace.cpuByNumber.map((track) => track.inScope);
  const counts = new Float64Array(trace.states.length);
  trace.episodes.each(trace.forPoints(span), (state, thread, cpu, amount) => {
    if (threads[thread] && cpus[cpu]) counts[state] += amount;
  });
  /** @type {Map<number, Record<string, number>[]>} */
  const histograms = new Map([[Kind.SLICE, []], [Kind.OFF, []], [Kind.WAIT, []]]);
  trace.states.forEach(({ kind, bucket, ending }, number) => {
    const buckets = histograms.get(kind);
    if (buckets && counts[number] && bucket !== null) {
      buckets[bucket] = { ...buckets[bucket], [String(ending)]: counts[number] };
    }
  });
  return histograms;
}
