/** Charts over time: the true load with /proc's figure over it, and the rate of samples. */
import { count, percent } from './format.js';
import { claimOf, fairClaimOf, readingsUntil } from './readings.js';
import { TERMS, UNKNOWN } from './terms.js';

const LOAD_PIXELS = 8;
const SAMPLE_PIXELS = 20;
/** A chart this tall has room for a scale. */
const SCALED_PIXELS = 80;
/** /proc counts in hundredths of a second, so a single reading is mostly rounding. */
const READING_PIXELS = 14;
const FEW_READINGS = 6;
/** A finding judges top's figure second by second, as its user sees it. */
const REFRESH_NS = 1e9;
const FEW_REFRESHES = 3;
const LABELLED = 60;

/**
 * Edges that stay put while the view pans.
 * @param {Trace} trace @param {Surface} surface @param {number} pixels about so far apart
 */
function evenEdges(trace, surface, pixels) {
  const steps = pixels * surface.nsPerPixel / trace.step;
  const width = trace.step * 2 ** Math.max(0, Math.round(Math.log2(steps)));
  const times = [Math.floor(surface.view[0] / width) * width];
  for (let time = times[0]; time < Math.min(surface.view[1], trace.length);) {
    time = Math.min(time + width, trace.length);
    times.push(time);
  }
  return times;
}

/** @param {Track[]} tracks */
function readingsOf(tracks) {
  const { readings } = tracks.find((track) => track.readings.length) || tracks[0];
  const spacing = readings.length < 2 ? Infinity
    : (readings[readings.length - 1].end_ns - readings[0].end_ns) / readings.length;
  return { readings, spacing };
}

/**
 * The truth is averaged between the same moments as /proc's figure, so that the two can be
 * compared, unless that would hide what is in view.
 * @param {Trace} trace @param {Surface} surface @param {Track[]} tracks
 */
export function loadEdges(trace, surface, tracks) {
  const isClose = surface.view[1] - surface.view[0] < FEW_READINGS * readingsOf(tracks).spacing;
  return isClose || trace.isOverview ? evenEdges(trace, surface, LOAD_PIXELS)
    : claimEdges(trace, surface, tracks);
}

/**
 * The ends of groups of readings, from before the view to after it. Where a finding gives top's
 * figures, a group is what it has judged, so that the line has those figures too.
 * @param {Trace} trace @param {Surface} surface @param {Track[]} tracks
 */
export function claimEdges(trace, surface, tracks) {
  const { readings, spacing } = readingsOf(tracks);
  if (readings.length < 2) return trace.whole;
  const isJudged = tracks.length === 1 && tracks[0].isMisreported &&
    surface.view[1] - surface.view[0] >= FEW_REFRESHES * REFRESH_NS;
  const width = Math.max(READING_PIXELS * surface.nsPerPixel, isJudged ? REFRESH_NS : 0);
  const group = Math.max(1, Math.round(width / spacing));
  // The last group takes what is left over, which alone would be mostly rounding.
  const groups = Math.max(1, Math.floor(readings.length / group));
  const edge = (/** @type {number} */ before) =>
    (before === 0 ? 0 : before < groups ? readings[before * group - 1].end_ns : trace.length);
  let before = Math.min(Math.floor(readingsUntil(readings, surface.view[0]) / group), groups - 1);
  const times = [edge(before)];
  while (before < groups && edge(before) < surface.view[1]) times.push(edge(++before));
  return times;
}

/** @param {Track[]} tracks @param {number[]} times */
export function sumLoad(tracks, times) {
  const sums = new Float64Array(times.length * TERMS);
  for (const { lane } of tracks) lane.sumBetween(new Float64Array(times), sums);
  return { times, sums };
}

/**
 * @param {Scene} scene @param {ReturnType<typeof sumLoad>} load
 * @param {number} top @param {number} height
 */
export function drawLoad({ surface, palette, overlays }, { times, sums }, top, height) {
  const columns = surface.columnsAt(times);
  const isUnknown = (/** @type {number} */ column) =>
    2 * sums[column * TERMS + UNKNOWN] > times[column + 1] - times[column];
  for (let column = 0, first = 0; column < times.length - 1; column++) {
    surface.stack(columns, column, sums, top, height, palette.loads, palette.loadStripes);
    if (!isUnknown(column)) first = column + 1;
    const left = columns.xs[first];
    if (!isUnknown(column + 1) && columns.xs[column + 1] - left >= LABELLED) {
      overlays.push(() => {
        surface.box(palette.paper, left + 2, top + height / 2 - 7, LABELLED - 6, 14, 0.8);
        surface.write(palette.ink, 'unknown', left + 4, top + height / 2);
      });
    }
  }
}

/**
 * The steps of top's line that are in view, with their pixels.
 * @param {Trace} trace @param {Surface} surface @param {Track[]} tracks
 */
function claimsIn(trace, surface, tracks) {
  const times = claimEdges(trace, surface, tracks);
  return times.slice(1).flatMap((end, index) => {
    const claim = claimOf(tracks, [times[index], end]);
    if (!claim) return [];
    return [{ ...claim, left: surface.pixelOf(claim.from), right: surface.pixelOf(claim.to) }];
  });
}

/**
 * Top's line in words. They come from the line itself, so that the two cannot disagree.
 * @param {Trace} trace @param {Surface} surface @param {Track[]} tracks
 */
export function sayClaims(trace, surface, tracks) {
  const claims = claimsIn(trace, surface, tracks).filter(({ left, right }) => left < right);
  if (!claims.length || !fairClaimOf(tracks, trace.around(surface.view))) return '';
  const shares = claims.map(({ busy }) => Math.min(1, busy));
  const [low, high] = [Math.min(...shares), Math.max(...shares)].map(percent);
  if (low === high) return `top says ${low}`;
  const widths = claims.map(({ left, right }) => right - left);
  const mean = shares.reduce((sum, share, index) => sum + share * widths[index], 0) /
    widths.reduce((sum, width) => sum + width);
  return `top says ${low} to ${high}, mean ${percent(mean)}`;
}

/**
 * Steal hangs from the top, because it overlaps the load and is no part of its sum.
 * @param {Scene} scene @param {Track[]} tracks @param {number} top @param {number} height
 */
export function drawClaims({ store: { trace }, surface, palette }, tracks, top, height) {
  const { pen } = surface;
  const hasSteal = tracks.some((track) => track.hasSteal);
  let reached = NaN;
  pen.beginPath();
  for (const { left, right, busy, steal } of claimsIn(trace, surface, tracks)) {
    const y = top + 1 + (height - 2) * (1 - Math.min(1, busy));
    if (hasSteal) surface.box(palette.steal, left, top, right - left, height * steal, 0.75);
    if (Math.abs(left - reached) <= 1) pen.lineTo(left, y);
    else pen.moveTo(left, y);
    pen.lineTo(reached = right, y);
  }
  pen.strokeStyle = palette.ink;
  pen.lineWidth = 1.5;
  pen.stroke();
  if (height < SCALED_PIXELS) return;
  surface.write(palette.muted, '100%', -10, top + 5, 'right');
  surface.write(palette.muted, '0', -10, top + height - 5, 'right');
}

/** @param {Scene} scene @param {Audit} audit @param {number} top @param {number} height */
export function drawSamples({ store: { trace }, surface, palette }, { profile, due }, top, height) {
  const times = evenEdges(trace, surface, SAMPLE_PIXELS);
  const { xs } = surface.columnsAt(times);
  const spans = times.slice(1).map((end, index) => trace.forPoints([times[index], end]));
  const rates = spans.map((span, index) =>
    1e9 * profile.samplesIn(span) / (times[index + 1] - times[index]));
  // The trace's end may cut the last column short, and make its rate wild.
  const most = Math.max(...rates.slice(0, -1)) || Math.max(0, ...rates);
  const dueRate = due && 1e9 * due / trace.length;
  const heightOf = (/** @type {number} */ rate) =>
    rate && Math.max(1, (height - 16) * Math.min(1, rate / Math.max(most, dueRate)));
  spans.forEach((span, index) => {
    const [x, width] = [xs[index], Math.max(1, xs[index + 1] - xs[index] - 1)];
    const bar = heightOf(rates[index]);
    surface.box(palette.running, x, top + height - bar, width, bar);
    if (profile.isThrottledIn(span)) surface.box(palette.queued, x, top + height - 5, width + 1, 5);
  });
  if (due) surface.box(palette.ink, 0, top + height - heightOf(dueRate), surface.width, 1.5);
  const notes = [due && `line: ${count(dueRate)}/s due`, most && `tallest bar: ${count(most)}/s`,
    profile.throttles.count && 'band: throttled'];
  surface.write(palette.muted, notes.filter(Boolean).join('; '), 4, top + 6);
}
