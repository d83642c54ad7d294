/**
 * The intervals of one track, end to end. The sums by term up to every BLOCKth are kept, so a sum
 * over any range, and with it a pixel at any zoom, costs a search and at most a block.
 */
import { bisect, grown } from './arrays.js';
import { ABSENT, TERMS } from './terms.js';

const BLOCK = 16;
const CELLS = 3;

export class Lane {
  constructor() {
    this.count = 0;
    this.edges = new Float64Array(4);
    this.cells = new Uint32Array(4 * CELLS);
    /** @type {Float64Array | null} */
    this.blockSums = null;
  }

  get end() { return this.edges[this.count]; }

  /**
   * It starts at `from`, or where the last one ended if that is later: an overview's sums are laid
   * side by side in their step.
   * @param {number} from @param {number} length @param {number} term @param {number} state
   * @param {number} other @param {boolean} isJoined
   */
  push(from, length, term, state, other, isJoined) {
    if (from > this.end) this.push(0, from - this.end, ABSENT, 0, 0, false);
    const index = this.count++;
    if (this.count === this.edges.length) {
      this.edges = grown(this.edges);
      this.cells = grown(this.cells);
    }
    this.edges[index + 1] = this.edges[index] + length;
    this.cells[index * CELLS] = state * 16 + term;
    this.cells[index * CELLS + 1] = other;
    this.cells[index * CELLS + 2] = isJoined ? this.head(index - 1) : index;
  }

  /** @param {number} index */
  term(index) { return index < this.count ? this.cells[index * CELLS] & 15 : ABSENT; }

  /** @param {number} index */
  state(index) { return this.cells[index * CELLS] >>> 4; }

  /**
   * A CPU's thread; a sleep's waker; else the thread's CPU, plus 1.
   * @param {number} index
   */
  other(index) { return this.cells[index * CELLS + 1]; }

  /**
   * The first interval of the slice that interrupts cut this one from.
   * @param {number} index
   */
  head(index) { return index < this.count ? this.cells[index * CELLS + 2] : this.count; }

  /**
   * The first interval after that slice.
   * @param {number} index
   */
  next(index) {
    const head = this.head(index);
    return bisect(index + 1, this.count, (later) => this.head(later) === head);
  }

  /** @param {number} index @returns {Span} */
  slice(index) { return [this.edges[this.head(index)], this.edges[this.next(index)]]; }

  /**
   * The interval that holds `time`, or the count.
   * @param {number} time @param {number} from
   */
  indexAt(time, from = 0) {
    return bisect(from, this.count, (index) => this.edges[index + 1] <= time);
  }

  /**
   * @param {Span} span
   * @param {(index: number, inside: number) => void} visit with the length that is in the span
   */
  each([start, end], visit) {
    const { edges, count } = this;
    for (let index = this.indexAt(start); index < count && edges[index] < end; index++) {
      visit(index, Math.min(end, edges[index + 1]) - Math.max(start, edges[index]));
    }
  }

  sumBlocks() {
    const sums = new Float64Array((Math.floor(this.count / BLOCK) + 1) * TERMS);
    const soFar = new Float64Array(TERMS);
    for (let index = 0; index < this.count;) {
      soFar[this.cells[index * CELLS] & 15] += this.edges[index + 1] - this.edges[index];
      if (++index % BLOCK === 0) sums.set(soFar, index / BLOCK * TERMS);
    }
    return sums;
  }

  /**
   * Adds the time by term between each two neighbours of `times` to a row of TERMS in `sums`.
   * @param {number[]} times ascending @param {Float64Array} sums
   * @param {Uint32Array} [indexes] gets the interval at each time
   */
  sumBetween(times, sums, indexes) {
    const { edges, cells, count } = this;
    const blockSums = this.blockSums || (this.blockSums = this.sumBlocks());
    let index = this.indexAt(times[0]);
    if (indexes) indexes[0] = index;
    for (let column = 1, row = 0; column < times.length; column++, row += TERMS) {
      const end = times[column];
      let at = times[column - 1];
      while (index < count && edges[index + 1] <= end) {
        sums[row + (cells[index * CELLS] & 15)] += edges[index + 1] - at;
        index++;
        if (index % BLOCK === 0 && index + BLOCK <= count && edges[index + BLOCK] <= end) {
          const first = index / BLOCK;
          const last = Math.floor(this.indexAt(end, index) / BLOCK);
          for (let term = 0; term < TERMS; term++) {
            sums[row + term] += blockSums[last * TERMS + term] - blockSums[first * TERMS + term];
          }
          index = last * BLOCK;
        }
        at = edges[index];
      }
      sums[row + this.term(index)] += end - at;
      if (indexes) indexes[column] = index;
    }
  }

  /**
   * The time by term.
   * @param {Span} span
   */
  sum(span) {
    const sums = new Float64Array(TERMS);
    this.sumBetween(span, sums);
    return sums;
  }
}
