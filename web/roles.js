/**
 * The wait graph. Its nodes are the diagnosis's roles. An edge is a role's waits of one kind that
 * one role ends, summed from the same intervals that the timeline shows.
 */
import { addTo, groupBy, largest } from './arrays.js';
import { framesOf, leadOf } from './frames.js';
import { irqName, isBlocked, isWaiting } from './slices.js';
import { ABSENT, QUEUED, TERMS } from './terms.js';

/** @typedef {[number, number]} PairTime a number from pairAt(), and its time */

/** A function with less of an edge's time does not speak for all of it. */
const MOST = 0.75;
/** A waker that ends less of a kind of wait, or the trace's end, gets no edge of its own. */
const A_LITTLE = 0.1;
const LEAST_STEM = 3;

/**
 * What its threads' names have in common.
 * @param {Track[]} threads
 */
function stemOf(threads) {
  const names = [...new Set(threads.map(({ who }) => (who && who.comm) || 'thread'))];
  if (names.length === 1) return names[0];
  const stem = names.reduce((common, name) => {
    while (!name.startsWith(common)) common = common.slice(0, -1);
    return common;
  });
  return stem.length >= LEAST_STEM ? `${stem}*` : `${names[0]} and others`;
}

/**
 * The program's own function in which most of these waits are. The stacks that were seen speak for
 * those that were not, and failing any, those of the site.
 * @param {Trace} trace @param {PairTime[]} times
 */
function functionOf(trace, times) {
  const states = times.map(([pair, ns]) =>
    ({ state: trace.states[pair % trace.states.length], ns }));
  const site = trace.siteOf(states[0].state);
  const seen = states.map(({ state: { stack }, ns }) => ({ stack, blocked_ns: ns }))
    .filter(({ stack }) => stack !== null);
  /** @type {Map<string, number>} */
  const functions = new Map();
  let whole = 0;
  for (const { stack, blocked_ns } of seen.length || !site ? seen : site.shares) {
    const lead = leadOf(framesOf(trace, stack));
    if (lead) whole += blocked_ns;
    if (lead && lead.origin === 'own') addTo(functions, lead.name, blocked_ns);
  }
  const [first] = largest(functions, ([, ns]) => ns);
  return first ? ` in ${first[0]}${first[1] < MOST * whole ? ' and others' : ''}` : '';
}

/** @param {Trace} trace @param {PairTime[]} times all of one site and one waker */
function describeWaits(trace, times) {
  const { states, terms, roles } = trace;
  const [[pair]] = times;
  const [state, term] = [states[pair % states.length], terms[pair % states.length]];
  const site = trace.siteOf(state);
  const name = !site ? (term === QUEUED ? 'queued for a CPU' : 'throttled')
    : (site.reason === 'other' ? site.call || 'blocked' : site.reason) + functionOf(trace, times);
  return { name, term, waker: roles[Math.floor(pair / states.length) - 1] || null,
    irq: state.irq === null ? '' : irqName(state) };
}

export class Role {
  /** @param {Trace} trace @param {Track[]} threads @param {number} number */
  constructor(trace, threads, number) {
    this.trace = trace;
    this.threads = threads;
    this.number = number;
    this.key = `r${number}`;
    this.stem = stemOf(threads);
    this.name = threads.length > 1 ? `${this.stem} ×${threads.length}` : threads[0].name;
    this.sums = new Float64Array(TERMS).map((_, term) =>
      (term === ABSENT ? 0 : threads.reduce((sum, { lane }) => sum + lane.totals[term], 0)));
    this.life = this.sums.reduce((sum, ns) => sum + ns);
    /** @type {Edge[] | null} */
    this.found = null;
  }

  /** The largest first. They take a pass over the threads, so they are found on demand. */
  get edges() {
    this.found = this.found || this.findEdges();
    return this.found;
  }

  /**
   * One number for an interval's state and the role that ends it, or that holds it up for good.
   * @param {Lane} lane @param {number} index
   */
  pairAt(lane, index) {
    const { states, owners, roleByThread } = this.trace;
    const owner = owners[lane.state(index)];
    const waker = owner ? owner.number : isBlocked(lane.term(index)) ? lane.other(index) : 0;
    return roleByThread[waker] * states.length + lane.state(index);
  }

  /** The time by pair, for each site and what ends the waits there. */
  sumWaits() {
    const { states } = this.trace;
    /** @type {Map<number, number>} */
    const times = new Map();
    for (const { lane } of this.threads) {
      for (let index = 0; index < lane.count; index++) {
        if (!isBlocked(lane.term(index)) && !isWaiting(lane.term(index))) continue;
        addTo(times, this.pairAt(lane, index), lane.edge(index + 1) - lane.edge(index));
      }
    }
    return groupBy(times, ([pair]) => {
      const { kind, site, irq } = states[pair % states.length];
      return JSON.stringify([kind, site, irq, Math.floor(pair / states.length)]);
    });
  }

  /** Those that would read alike are one. */
  findEdges() {
    const parts = this.sumWaits().map((times) => ({ ...describeWaits(this.trace, times), times }));
    const sizeOf = (/** @type {typeof parts} */ some) =>
      some.flatMap(({ times }) => times).reduce((sum, [, ns]) => sum + ns, 0);
    const groups = groupBy(parts, ({ name }) => name).flatMap((alike) => {
      const [main, ...others] = largest(groupBy(alike, ({ waker, irq }) => waker || irq), sizeOf);
      const least = A_LITTLE * sizeOf(alike);
      return [main.concat(...others.filter((group) => sizeOf(group) < least)),
        ...others.filter((group) => sizeOf(group) >= least)];
    });
    return largest(groups, sizeOf).map((group, index) => {
      const [{ name, term, waker, irq }] = group;
      const pairs = new Set(group.flatMap(({ times }) => times).map(([pair]) => pair));
      /** @type {IntervalTest} */
      const has = (lane, at) => lane.term(at) !== ABSENT && pairs.has(this.pairAt(lane, at));
      return { key: `${this.key}.${index}`, role: this, name, term, waker, irq, has,
        ns: sizeOf(group) };
    });
  }
}

/**
 * Numbered from 1. Threads that the diagnosis has pooled go by their names.
 * @param {Trace} trace
 */
export function rolesOf(trace) {
  return groupBy(trace.threads, ({ who }) => who && (who.role || who.comm))
    .map((threads, index) => new Role(trace, threads, index + 1));
}
