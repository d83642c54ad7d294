/** A page's data: its tracks with their lanes, its points, and what the states mean. */
import { clamp, largest } from './arrays.js';
import { eachEntry } from './decode.js';
import { Lane } from './lane.js';
import { Points } from './points.js';
import { Profile } from './profile.js';
import {
  ASLEEP, BUSY, HARDIRQ, HELD_UP, IDLE, Kind, LOCKED, OUTSIDE, QUEUED, RUNNING, SOFTIRQ, STALLED,
  THROTTLED, UNKNOWN, total,
} from './terms.js';

const LEAST_STEAL = 0.04;
const TERM_OF_KIND = {
  [Kind.TASK]: RUNNING, [Kind.HARDIRQ]: HARDIRQ, [Kind.SOFTIRQ]: SOFTIRQ, [Kind.IDLE]: IDLE,
  [Kind.GAP]: UNKNOWN, [Kind.QUEUED]: QUEUED, [Kind.THROTTLED]: THROTTLED, [Kind.BLOCKED]: ASLEEP,
  [Kind.UNKNOWN]: UNKNOWN,
};

/** @param {Description['cpus'][0]} cpu @returns {Track} */
function cpuTrack({ cpu, in_scope, intervals, readings }) {
  const excess =
    readings.reduce((sum, each) => sum + each.steal_ns - each.total_ns * LEAST_STEAL, 0);
  return { key: `c${cpu}`, number: cpu, name: `CPU ${cpu}`, who: null, inScope: in_scope > 0,
    lane: new Lane(intervals), readings, hasSteal: excess > 0 };
}

/** @param {Description['threads'][0]} who @param {number} number @returns {Track} */
function threadTrack(who, number) {
  const name = who.tid === null ? 'a thread that had ended' : `${who.comm || 'thread'}[${who.tid}]`;
  return { key: `t${number}`, number, name, who, inScope: who.in_scope > 0,
    lane: new Lane(who.intervals), readings: who.readings, hasSteal: false };
}

/**
 * The busiest process first, and each one's threads by id.
 * @param {Track[]} threads @param {Span} whole
 */
function inOrder(threads, whole) {
  /** @type {Map<unknown, {size: number, members: Track[]}>} */
  const processes = new Map();
  for (const track of threads) {
    const key = (track.who && track.who.pid) || track;
    const process = processes.get(key) || { size: 1, members: [] };
    process.size += total(track.lane.sum(whole), [...BUSY, QUEUED, THROTTLED, ...HELD_UP]);
    process.members.push(track);
    processes.set(key, process);
  }
  const tid = (/** @type {Track} */ track) => (track.who && track.who.tid) || 0;
  return largest(processes.values(), (process) => process.size)
    .flatMap((process) => process.members.sort((a, b) => tid(a) - tid(b)));
}

export class Trace {
  /** @param {Description} description @param {Uint8Array[]} columns */
  constructor(description, columns) {
    this.description = description;
    this.states = description.states;
    this.findings = description.explain.findings;
    this.length = description.length_ns;
    /** Above 1 the page is an overview, and its sums are exact between multiples of this. */
    this.step = description.step_ns;
    /** @type {Span} */
    this.whole = [0, this.length];
    this.cpuByNumber = description.cpus.map(cpuTrack);
    this.threadByNumber = description.threads.map(threadTrack);
    this.episodes = Points.withRoomFor(this.states, [Kind.SLICE, Kind.OFF, Kind.WAIT]);
    this.profiles = description.events.map((name, number) =>
      new Profile(name, this.states.filter(({ event }) => event === number)));
    this.fill(columns);
    /** That of the first event with samples. */
    this.profile = this.profiles.find(({ samples }) => samples.count) || new Profile('', []);

    this.cpus = this.cpuByNumber.filter((track) => track.lane.count);
    this.threads = inOrder(this.threadByNumber.filter((track) => track.lane.count), this.whole);
    this.byKey = new Map([...this.cpus, ...this.threads].map((track) => [track.key, track]));
  }

  /** @param {Uint8Array[]} columns */
  fill(columns) {
    const { step } = this;
    const terms = Uint8Array.from(this.states, (state) => {
      const site = this.siteOf(state);
      if (site && site.held_up_by) return site.held_up_by === 'lock' ? LOCKED : STALLED;
      return TERM_OF_KIND[state.kind];
    });
    const lands = Uint8Array.from(this.states, (state) => state.lands);
    const inScope = Uint8Array.from(this.threadByNumber, (track) => Number(track.inScope));
    const cpus = this.cpuByNumber.map((track) => track.lane);
    const threads = this.threadByNumber.map((track) => track.lane);
    eachEntry(this.description, columns, (entry) => {
      const { kind, state, thread, amount, isJoined } = entry;
      if (kind >= Kind.SLICE) {
        if (kind < Kind.SAMPLE) this.episodes.push(entry);
        else this.profiles[this.states[state].event].push(entry);
        return;
      }
      let from = entry.time - amount;
      if (step > 1) from -= from % step;
      let term = terms[state];
      if (kind <= Kind.GAP) {
        const shown = term === RUNNING && !inScope[thread] ? OUTSIDE : term;
        cpus[entry.cpu].push(from, amount, shown, state, thread, isJoined);
        if (!lands[state]) term = RUNNING;
      }
      const other = kind === Kind.BLOCKED ? entry.waker : entry.cpu + 1;
      if (thread) threads[thread].push(from, amount, term, state, other, isJoined);
    });
  }

  get isOverview() { return this.step > 1; }

  /** @param {State} state */
  siteOf(state) { return state.site === null ? null : this.description.sites[state.site]; }

  /** @param {string} sight as in `source.unseen` */
  sees(sight) { return !this.description.explain.source.unseen.includes(sight); }

  /**
   * The nearest time at which a sum is exact.
   * @param {number} time
   */
  snap(time) {
    const snapped = clamp(Math.round(time / this.step) * this.step, 0, this.length);
    return this.length - time < Math.abs(time - snapped) ? this.length : snapped;
  }

  /**
   * The least span around this one whose sums are exact.
   * @param {Span} span @returns {Span}
   */
  around([start, end]) {
    const { step } = this;
    return [Math.max(0, Math.floor(start / step) * step),
      Math.min(this.length, Math.ceil(end / step) * step)];
  }

  /**
   * What ends with the trace belongs to its last range.
   * @param {Span} span @returns {Span}
   */
  forPoints([start, end]) { return [start, end < this.length ? end : Infinity]; }
}
