/**
 * The intervals of one track, end to end. The sums by term up to every BLOCKth are kept, so a sum
 * over any range, and with it a pixel at any zoom, costs a search and at most two blocks.
 */
import { bisect } from './arrays.js';
import { ABSENT, TERMS } from './terms.js';

const BLOCK = 16;
const TERM_MASK = 15;
const JOINED = 16;
const STATE_SHIFT = 5;

export class Lane {
  /** @param {number} intervals how many will be pushed */
  constructor(intervals) {
    // With room for the end, for the time before a birth, and in an overview for its step's rest.
    const buffer = new ArrayBuffer(16 * (intervals + 3));
    /** 16 bytes for each interval: its start, then its term and state, then its `other`. */
    this.starts = new Float64Array(buffer);
    this.words = new Uint32Array(buffer);
    this.count = 0;
    /** By term, so that the sums of the whole trace need no blocks. */
    this.totals = new Float64Array(TERMS);
    /**
     * For each block, the sums before it, and the head of its first interval.
     * @type {{sums: Float64Array, heads: Uint32Array} | null}
     */
    this.blocks = null;
  }

  get end() { return this.edge(this.count); }

  /**
   * It starts at `from`, or where the last one ended if that is later: an overview's sums are laid
   * side by side in their step.
   * @param {number} from @param {number} length @param {number} term @param {number} state
   * @param {number} other @param {boolean} isJoined
   */
  push(from, length, term, state, other, isJoined) {
    const { starts, words } = this;
    let index = this.count;
    let start = starts[2 * index];
    if (from > start) {
      words[4 * index + 2] = ABSENT;
      this.totals[ABSENT] += from - start;
      starts[2 * ++index] = start = from;
    }
    words[4 * index + 2] = state << STATE_SHIFT | (isJoined ? JOINED : 0) | term;
    words[4 * index + 3] = other;
    starts[2 * index + 2] = start + length;
    this.totals[term] += length;
    this.count = index + 1;
  }

  /** @param {number} index where it starts, and the one before ends */
  edge(index) { return this.starts[2 * index]; }

  /** @param {number} index */
  term(index) { return index < this.count ? this.words[4 * index + 2] & TERM_MASK : ABSENT; }

  /** @param {number} index */
  state(index) { return this.words[4 * index + 2] >>> STATE_SHIFT; }

  /**
   * A CPU's thread; a sleep's waker; else the thread's CPU, plus 1.
   * @param {number} index
   */
  other(index) { return this.words[4 * index + 3]; }

  /**
   * The first interval of its slice, which interrupts cut, or of its wait, which moves do.
   * @param {number} index
   */
  head(index) {
    for (; this.words[4 * index + 2] & JOINED; index--) {
      if (index % BLOCK === 0) return this.summed().heads[index / BLOCK];
    }
    return index;
  }

  /**
   * The first interval after that slice.
   * @param {number} index
   */
  next(index) {
    if (!(this.words[4 * index + 6] & JOINED)) return index + 1;
    const head = this.head(index);
    return bisect(index + 1, this.count, (later) => this.head(later) === head);
  }

  /** @param {number} index @returns {Span} */
  slice(index) { return [this.edge(this.head(index)), this.edge(this.next(index))]; }

  /**
   * The interval that holds `time`, or the count. It gallops, because the answer is often near.
   * @param {number} time @param {number} low
   */
  indexAt(time, low = 0) {
    const { starts, count } = this;
    let high = low + BLOCK;
    while (high < count && starts[2 * high] <= time) high += high - low;
    for (high = Math.min(high, count); low < high;) {
      const middle = (low + high) >>> 1;
      if (starts[2 * middle + 2] <= time) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  /**
   * @param {Span} span
   * @param {(index: number, inside: number) => void} visit with the length that is in the span
   */
  each([start, end], visit) {
    for (let index = this.indexAt(start); index < this.count && this.edge(index) < end; index++) {
      visit(index, Math.min(end, this.edge(index + 1)) - Math.max(start, this.edge(index)));
    }
  }

  summed() {
    if (this.blocks) return this.blocks;
    const { starts, words, count } = this;
    const heads = new Uint32Array(Math.floor(count / BLOCK) + 1);
    const sums = new Float64Array(heads.length * TERMS);
    for (let block = 1, index = 0, head = 0; block < heads.length; block++) {
      const row = block * TERMS;
      for (let term = 0; term < TERMS; term++) sums[row + term] = sums[row - TERMS + term];
      for (; index < block * BLOCK; index++) {
        sums[row + (words[4 * index + 2] & TERM_MASK)] += starts[2 * index + 2] - starts[2 * index];
        if (!(words[4 * index + 6] & JOINED)) head = index + 1;
      }
      heads[block] = head;
    }
    this.blocks = { sums, heads };
    return this.blocks;
  }

  /**
   * Adds the time by term between each two neighbours of `times` to a row of TERMS in `sums`.
   * @param {Float64Array} times ascending @param {Float64Array} sums
   * @param {Uint32Array} indexes gets the interval at each time
   */
  sumBetween(times, sums, indexes = new Uint32Array(times.length)) {
    const { starts, words, count } = this;
    const before = this.summed().sums;
    let index = indexes[0] = this.indexAt(times[0]);
    for (let column = 1, row = 0; column < times.length; column++, row += TERMS) {
      const end = times[column];
      let at = times[column - 1];
      while (index < count && starts[2 * index + 2] <= end) {
        sums[row + (words[4 * index + 2] & TERM_MASK)] += starts[2 * index + 2] - at;
        index++;
        if (index % BLOCK === 0 && index + BLOCK <= count && starts[2 * (index + BLOCK)] <= end) {
          const first = (index / BLOCK) | 0;
          const last = (this.indexAt(end, index) / BLOCK) | 0;
          for (let term = 0; term < TERMS; term++) {
            sums[row + term] += before[last * TERMS + term] - before[first * TERMS + term];
          }
          index = last * BLOCK;
        }
        at = starts[2 * index];
      }
      sums[row + this.term(index)] += end - at;
      indexes[column] = index;
    }
  }

  /**
   * The time by term.
   * @param {Span} span
   */
  sum(span) {
    const isWhole = span[0] === 0 && span[1] >= this.end;
    const sums = isWhole ? this.totals.slice() : new Float64Array(TERMS);
    if (isWhole) sums[ABSENT] += span[1] - this.end;
    else this.sumBetween(Float64Array.from(span), sums);
    return sums;
  }
}
