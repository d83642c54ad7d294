/** Things that have a time but no length, in time order: ends of episodes, or samples. */
import { bisect } from './arrays.js';

export class Points {
  /** @param {number} count how many will be pushed */
  constructor(count) {
    this.count = 0;
    this.times = new Float64Array(count);
    this.states = new Uint32Array(count);
    this.threads = new Uint32Array(count);
    this.cpus = new Int16Array(count);
    /** Each amount less 1. Nearly all are 1, and memory that is never written costs nothing. */
    this.extras = new Float64Array(count);
  }

  /** @param {State[]} states @param {number[]} kinds */
  static withRoomFor(states, kinds) {
    return new Points(
      states.reduce((sum, { kind, entries }) => sum + (kinds.includes(kind) ? entries : 0), 0));
  }

  /** @param {import('./decode.js').Entry} entry */
  push(entry) {
    const index = this.count++;
    this.times[index] = entry.time;
    this.states[index] = entry.state;
    this.threads[index] = entry.thread;
    this.cpus[index] = entry.cpu;
    if (entry.amount !== 1) this.extras[index] = entry.amount - 1;
  }

  /**
   * The first at or after `time`.
   * @param {number} time
   */
  indexAt(time) {
    return bisect(0, this.count, (index) => this.times[index] < time);
  }

  /**
   * @param {Span} span
   * @param {(state: number, thread: number, cpu: number, amount: number) => void} visit
   */
  each([start, end], visit) {
    const { states, threads, cpus, extras } = this;
    for (let index = this.indexAt(start), last = this.indexAt(end); index < last; index++) {
      visit(states[index], threads[index], cpus[index], 1 + extras[index]);
    }
  }

  /** For each index, the sum of the amounts before it. */
  accumulate() {
    const sums = new Float64Array(this.count + 1);
    this.extras.forEach((extra, index) => { sums[index + 1] = sums[index] + 1 + extra; });
    return sums;
  }
}
