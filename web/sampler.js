/** One track's sums for each column, and its interval at each edge. It serves one after another. */
import { TERMS } from './terms.js';

export class Sampler {
  /** @param {Columns} columns @param {number} nsPerPixel @param {boolean} isOverview */
  constructor(columns, nsPerPixel, isOverview) {
    this.columns = columns;
    /** An overview's intervals are sums, and their edges mean nothing. */
    this.wideNs = isOverview ? Infinity : 2 * nsPerPixel;
    this.sums = new Float64Array(columns.times.length * TERMS);
    this.indexes = new Uint32Array(columns.times.length);
    /** @type {Track | null} */
    this.track = null;
  }

  /** @param {Track} track */
  take(track) {
    const { times } = this.columns;
    if (track !== this.track) track.lane.sumBetween(times, this.sums.fill(0), this.indexes);
    this.track = track;
    return this;
  }

  /**
   * Whether a column holds only the edge between two wide intervals. Shared out between them, it
   * would look like a step.
   * @param {Track} track @param {number} column
   */
  isCleanEdge({ lane }, column) {
    const next = this.indexes[column + 1];
    return next === this.indexes[column] + 1 && next < lane.count &&
      lane.edge(next) - lane.edge(next - 1) >= this.wideNs &&
      lane.edge(next + 1) - lane.edge(next) >= this.wideNs;
  }
}
