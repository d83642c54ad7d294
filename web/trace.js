/** A page's data: its tracks with their lanes, its points, and what the states mean. */
import { clamp, groupBy, largest } from './arrays.js';
import { eachEntry } from './decode.js';
import { Lane } from './lane.js';
import { Points } from './points.js';
import { Profile } from './profile.js';
import { rolesOf } from './roles.js';
import {
  ASLEEP, HARDIRQ, IDLE, Kind, LOCKED, OUTSIDE, QUEUED, RUNNING, SOFTIRQ, STALLED, THROTTLED,
  UNKNOWN, WITH_WORK, total,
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
    lane: new Lane(intervals), readings, isMisreported: false, hasSteal: excess > 0 };
}

/** @param {Description['threads'][0]} who @param {number} number @returns {Track} */
function threadTrack(who, number) {
  const name = who.tid === null ? 'a thread that had ended' : `${who.comm || 'thread'}[${who.tid}]`;
  return { key: `t${number}`, number, name, who, inScope: who.in_scope > 0,
    lane: new Lane(who.intervals), readings: who.readings, isMisreported: false, hasSteal: false };
}

/**
 * The busiest process first, and each one's threads by id.
 * @param {Track[]} threads
 */
function inOrder(threads) {
  const tid = (/** @type {Track} */ track) => (track.who && track.who.tid) || 0;
  const processes = groupBy(threads, (track) => (track.who && track.who.pid) || track);
  return largest(processes,
    (members) => members.reduce((sum, { lane }) => sum + total(lane.totals, WITH_WORK), 1))
    .flatMap((members) => members.sort((a, b) => tid(a) - tid(b)));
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
    /** By state. */
    this.terms = Uint8Array.from(this.states, (state) => {
      const site = this.siteOf(state);
      if (site && site.held_up_by) return site.held_up_by === 'lock' ? LOCKED : STALLED;
      return TERM_OF_KIND[state.kind];
    });
    this.fill(columns);
    /** That of the first event with samples. */
    this.profile = this.profiles.find(({ samples }) => samples.count) || new Profile('', []);

    this.cpus = this.cpuByNumber.filter((track) => track.lane.count);
    this.threads = !this.hasSchedule ? []
      : inOrder(this.threadByNumber.filter((track) => track.lane.count));
    this.byKey = new Map([...this.cpus, ...this.threads].map((track) => [track.key, track]));
    /** @type {Role[]} */
    this.roles = rolesOf(this);
    const byId = new Map(this.threads.map((track) => [track.who && track.who.tid, track]));
    /** By state: who holds what a sleep without an end is for. */
    this.owners = this.states.map(({ owner }) => (owner ? byId.get(owner) : undefined));
    for (const { term, tid, cpu } of this.findings.flatMap(({ participants }) => participants)) {
      const track = tid === null ? this.byKey.get(`c${cpu}`) : byId.get(tid);
      if (track && term === 'misreported') track.isMisreported = true;
    }
    /** The number of each one's role, or 0. */
    this.roleByThread = new Uint32Array(this.threadByNumber.length);
    for (const { threads, number } of this.roles) {
      for (const track of threads) this.roleByThread[track.number] = number;
    }
  }

  /** @param {Uint8Array[]} columns */
  fill(columns) {
    const { step, terms } = this;
    const lands = Uint8Array.from(this.states, (state) => state.lands);
    const inScope = Uint8Array.from(this.threadByNumber, (track) => Number(track.inScope));
    const cpus = this.cpuByNumber.map((track) => track.lane);
    const threads = this.threadByNumber.map((track) => track.lane);
    // The ledger cuts a wait where it moves to another CPU. Only a slice, however brief, ends it.
    const lastKinds = new Uint8Array(threads.length);
    eachEntry(this.description, columns, (entry) => {
      const { kind, state, thread, amount, isJoined } = entry;
      if (kind >= Kind.SLICE) {
        if (kind === Kind.SLICE) lastKinds[thread] = kind;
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
      if (!thread) return;
      const isWait = step === 1 && (kind === Kind.QUEUED || kind === Kind.THROTTLED);
      const goesOn = isWait && lastKinds[thread] === kind && from === threads[thread].end;
      lastKinds[thread] = kind;
      threads[thread].push(from, amount, term, state, other, isJoined || goesOn);
    });
  }

  get isOverview() { return this.step > 1; }

  /** Without scheduler events it has only samples. */
  get hasSchedule() { return this.cpus.length > 0; }

  /** @param {string} key of a role or an edge @returns {Focus | null} */
  focusOf(key) {
    const role = this.roles.find((each) => each.key === key.split('.')[0]);
    if (!role) return null;
    return { role, edge: (key !== role.key && role.edges.find((one) => one.key === key)) || null };
  }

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
