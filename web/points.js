/** Things that have a time but no length, in time order: ends of episodes, or samples. */
import { bisect, grown } from './arrays.js';

export class Points {
  constructor() {
    this.count = 0;
    /** A time and an amount for each. */
    this.numbers = new Float64Array(2 * 1024);
    /** A state, a thread, and a CPU plus 1. */
    this.cells = new Uint32Array(3 * 1024);
  }

  /** @param {import('./decode.js').Entry} entry */
  push(entry) {
    const index = this.count++;
    if (2 * index === this.numbers.length) {
      this.numbers = grown(this.numbers);
      this.cells = grown(this.cells);
    }
    this.numbers[2 * index] = entry.time;
    this.numbers[2 * index + 1] = entry.amount;
    this.cells[3 * index] = entry.state;
    this.cells[3 * index + 1] = entry.thread;
    this.cells[3 * index + 2] = entry.cpu + 1;
  }

  /**
   * The first at or after `time`.
   * @param {number} time
   */
  indexAt(time) {
    return bisect(0, this.count, (index) => this.numbers[2 * index] < time);
  }

  /**
   * @param {Span} span
   * @param {(state: number, thread: number, cpu: number, amount: number) => void} visit
   */
  each([start, end], visit) {
    const { cells, numbers } = this;
    for (let index = this.indexAt(start), last = this.indexAt(end); index < last; index++) {
      const at = 3 * index;
      visit(cells[at], cells[at + 1], cells[at + 2] - 1, numbers[2 * index + 1]);
    }
  }

  /** For each index, the sum of the amounts before it. */
  accumulate() {
    const sums = new Float64Array(this.count + 1);
    for (let index = 0; index < this.count; index++) {
      sums[index + 1] = sums[index] + this.numbers[2 * index + 1];
    }
    return sums;
  }
}
