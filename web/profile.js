/** The samples of one event, their periods, and the moments at which the kernel throttled it. */
import { Points } from './points.js';
import { Kind } from './terms.js';

export class Profile {
  /** @param {string} name @param {State[]} states those of this event */
  constructor(name, states) {
    this.name = name;
    this.samples = Points.withRoomFor(states, [Kind.SAMPLE]);
    this.periods = Points.withRoomFor(states, [Kind.PERIOD]);
    this.throttles = Points.withRoomFor(states, [Kind.THROTTLE]);
    /** @type {Float64Array | null} */
    this.before = null;
  }

  /** @param {import('./decode.js').Entry} entry */
  push(entry) {
    if (entry.kind === Kind.SAMPLE) this.samples.push(entry);
    else if (entry.kind === Kind.PERIOD) this.periods.push(entry);
    else this.throttles.push(entry);
  }

  /** @param {Span} span */
  samplesIn([start, end]) {
    this.before = this.before || this.samples.accumulate();
    return this.before[this.samples.indexAt(end)] - this.before[this.samples.indexAt(start)];
  }

  /** @param {Span} span */
  isThrottledIn([start, end]) {
    return this.throttles.indexAt(end) > this.throttles.indexAt(start);
  }
}
