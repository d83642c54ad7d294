/** What /proc said, summed over a range. */
import { bisect } from './arrays.js';

/**
 * How many end at or before `time`.
 * @param {Reading[]} readings @param {number} time
 */
export function readingsUntil(readings, time) {
  return bisect(0, readings.length, (index) => readings[index].end_ns <= time);
}

/**
 * The shares that the readings ending in the span give, and the time that they cover; or null.
 * @param {Track[]} tracks @param {Span} span
 */
export function claimOf(tracks, [start, end]) {
  let [claimed, steal, whole, from, to] = [0, 0, 0, Infinity, 0];
  for (const { readings } of tracks) {
    const last = readingsUntil(readings, end);
    for (let index = start > 0 ? readingsUntil(readings, start) : 0; index < last; index++) {
      const reading = readings[index];
      claimed += reading.claimed_ns;
      steal += reading.steal_ns;
      whole += reading.total_ns;
      from = Math.min(from, reading.end_ns - reading.span_ns);
      to = Math.max(to, reading.end_ns);
    }
  }
  return whole > 0 ? { busy: claimed / whole, steal: steal / whole, from, to } : null;
}

/**
 * The same, if they cover the span to within an eighth at each end, as `cpuwhy cpus` asks.
 * @param {Track[]} tracks @param {Span} span
 */
export function fairClaimOf(tracks, span) {
  const claim = claimOf(tracks, span);
  const slack = (span[1] - span[0]) / 8;
  return claim && Math.abs(claim.from - span[0]) <= slack && span[1] - claim.to <= slack
    ? claim : null;
}
