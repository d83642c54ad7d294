/**
 * Where a finding shows: its tracks, and the stretch of time in which what it claims is strongest.
 * A rule that is not listed here gets its subject's tracks over the whole trace.
 */
import { addTo, largest } from './arrays.js';
import { counted, percent } from './format.js';
import { claimOf, fairClaimOf } from './readings.js';
import { tenantsOf } from './slices.js';
import {
  BUSY, HELD_UP, IDLE, INTERRUPTED, LOCKED, QUEUED, STALLED, THROTTLED, UNKNOWN, total,
} from './terms.js';

/**
 * @typedef {object} Symptom what the subject spends its time in
 * @property {number[]} terms @property {string} words
 * @property {number} intervals how many of the subject's make a legible picture
 * @typedef {object} Evidence
 * @property {Span} window @property {Track[]} cpus @property {Track[]} threads
 * @property {Track[]} loads those whose load is the point
 * @property {boolean} samples whether the profile is
 * @property {(view: Span) => string} caption what the tracks show in this view
 */

const MOST_CPUS = 4;
const MOST_THREADS = 10;
const PLACES_TRIED = 33;
const NARROWING = 0.7;
const STEAL_NS = 10e9;
const LEAST_MISREPORT_NS = 5e9;

/** @type {Symptom} */
const QUEUING = { terms: [QUEUED], words: 'is queued', intervals: 30 };
/** @type {Symptom} */
const SPINNING = { terms: BUSY, words: 'is on a CPU', intervals: Infinity };
/** @type {Record<string, Symptom>} */
const SYMPTOMS = {
  'interrupt-theft': { terms: INTERRUPTED, words: 'is interrupted', intervals: 60 },
  'oversubscribed': QUEUING,
  'preempted': QUEUING,
  'idle-while-queued': QUEUING,
  'switch-storm': { ...SPINNING, intervals: 24 },
  'cgroup-throttled': { terms: [THROTTLED], words: 'is throttled', intervals: 30 },
  'io-wait': { terms: [STALLED], words: 'waits for I/O or memory', intervals: 30 },
  'lock-contention': { terms: [LOCKED], words: 'waits for a lock', intervals: 30 },
  'uneven-threads': { ...SPINNING, intervals: 60 },
  'events-lost': { terms: [UNKNOWN], words: 'is unknown', intervals: Infinity },
};

/** @param {Track} track @param {number[]} terms @param {Span} span */
function timeIn(track, terms, span) {
  return total(track.lane.sum(span), terms);
}

/**
 * A reused id has several tracks.
 * @param {Trace} trace @param {unknown} tid @param {number[]} terms
 */
function threadWithId(trace, tid, terms) {
  const tracks = trace.threads.filter(({ who }) => who && who.tid === tid);
  return largest(tracks, (track) => 1 + timeIn(track, terms, trace.whole)).slice(0, 1);
}

/** @param {Trace} trace @param {Finding['subject']} subject */
function threadsOfProgram(trace, { pid, comm }) {
  return trace.threads.filter(({ who }) =>
    who && (pid ? who.pid === pid : comm && (who.comm === comm || who.program === comm)));
}

/**
 * The window of this width that has the highest score. Of equals, the middle one is furthest from
 * a program's start and end.
 * @param {Trace} trace @param {Span} within @param {number} width
 * @param {(span: Span) => number} score
 */
function bestWindow(trace, [from, to], width, score) {
  const windows = Array.from({ length: PLACES_TRIED }, (_, place) => {
    const offset = (place % 2 ? place + 1 : -place) / (2 * PLACES_TRIED - 2);
    const start = from + (to - from - width) * (0.5 + offset);
    return trace.around([start, start + width]);
  });
  return largest(windows, (span) => score(span) / (span[1] - span[0]))[0] || windows[0];
}

/**
 * Unless interrupts are the point, a slice counts once, however often they cut it.
 * @param {Track} track @param {Symptom} symptom @param {Span} span
 */
function isLegible({ lane }, { terms, intervals }, [start, end]) {
  const last = lane.indexAt(end);
  let index = lane.indexAt(start);
  for (let count = 0; count < intervals && index < last; count++) {
    index = terms === INTERRUPTED ? index + 1 : lane.next(index);
  }
  return index >= last;
}

/**
 * Narrows in on the worst part of the trace, until single slices can be told apart.
 * @param {Store} store @param {Track[]} tracks @param {Symptom} symptom
 * @param {(span: Span) => number} score
 */
function worstWindow({ trace, narrowest }, tracks, symptom, score) {
  const least = trace.isOverview ? Math.max(narrowest, trace.length / 8) : narrowest;
  let window = trace.whole;
  for (let width = trace.length * NARROWING; width >= least; width *= NARROWING) {
    if (tracks.every((track) => isLegible(track, symptom, window))) break;
    window = bestWindow(trace, window, width, score);
  }
  return window;
}

/**
 * The longest gap, with as much again on each side.
 * @param {Trace} trace @param {Track} cpu
 */
function aroundGap(trace, { lane }) {
  let [start, length] = [0, 0];
  lane.each(trace.whole, (index, ns) => {
    if (lane.term(index) === UNKNOWN && trace.states[lane.state(index)].lost && ns > length) {
      [start, length] = [lane.edge(index), ns];
    }
  });
  return length ? trace.around([start - length, start + 2 * length]) : trace.whole;
}

/**
 * Some seconds around the reading with the most steal.
 * @param {Trace} trace @param {Track} cpu
 */
function aroundSteal(trace, cpu) {
  return bestWindow(trace, trace.whole, Math.min(trace.length, STEAL_NS), (span) => {
    const claim = claimOf([cpu], span);
    return claim ? claim.steal * (span[1] - span[0]) : 0;
  });
}

/**
 * Two beats, where /proc is furthest from the truth.
 * @param {Trace} trace @param {Track} track @param {Finding} finding
 */
function aroundMisreport(trace, track, { evidence }) {
  const beats = 2 * Number(evidence.beat_ns) || Infinity;
  const width = Math.min(trace.length, Math.max(beats, LEAST_MISREPORT_NS));
  return bestWindow(trace, trace.whole, width, ([start, end]) => track.readings
    .filter((reading) => reading.end_ns > start && reading.end_ns <= end)
    .reduce((error, { end_ns, span_ns, claimed_ns }) => error + Math.abs(
      claimed_ns - timeIn(track, BUSY, trace.around([end_ns - span_ns, end_ns]))), 0));
}

/**
 * The CPUs that a thread ran on or waited for, and its wakers.
 * @param {Trace} trace @param {Track} thread @param {Span} span
 */
function companyOf(trace, { lane }, span) {
  /** @type {Map<Track, number>} */
  const company = new Map();
  lane.each(span, (index, ns) => {
    const [term, other] = [lane.term(index), lane.other(index)];
    if (HELD_UP.includes(term) && other) addTo(company, trace.threadByNumber[other], ns);
    else if (term <= THROTTLED && other) {
      addTo(company, trace.cpuByNumber[other - 1], ns);
    }
  });
  return largest(company, ([track, ns]) => (track && track.lane.count ? ns : 0))
    .map(([track]) => track);
}

/**
 * Those with a part in it, after the ones that the finding names.
 * @param {Trace} trace @param {Finding} finding @param {Symptom} symptom @param {Track[]} named
 * @param {Span} window
 */
function castOf(trace, finding, symptom, named, window) {
  const company = named.slice(0, 1).flatMap((track) =>
    (track.who ? companyOf(trace, track, window) : []));
  const cpus = [...new Set([...named, ...company])].filter((track) => !track.who);
  const least = (window[1] - window[0]) / 50;
  const rivals = symptom === QUEUING ? cpus.flatMap((cpu) => tenantsOf(trace, cpu, window))
    .flatMap(([track, ns]) => (track && ns > least ? [track] : [])) : [];
  const peers = largest(threadsOfProgram(trace, finding.subject), (track) =>
    timeIn(track, symptom.terms, window) - (finding.id === 'uneven-threads' ? 0 : least));
  const chosen = [...new Set([...named, ...company, ...peers, ...rivals])]
    .filter((track) => track.who).slice(0, MOST_THREADS);
  const rest = trace.threads.filter((track) => chosen.includes(track) && !named.includes(track));
  return { cpus: cpus.slice(0, MOST_CPUS).sort((a, b) => a.number - b.number),
    threads: [...chosen.filter((track) => named.includes(track)), ...rest] };
}

/** @param {Trace} trace @param {Track} track @param {Symptom} symptom @param {Span} view */
function sayShare(trace, track, symptom, view) {
  const span = trace.around(view);
  const share = timeIn(track, symptom.terms, span) / (span[1] - span[0]);
  return `${track.name} ${symptom.words} for ${percent(share)}`;
}

/** @param {Trace} trace @param {Finding} finding @param {Track[]} named @returns {Evidence} */
function evidenceInLoad(trace, finding, named) {
  const isSteal = finding.id === 'steal';
  const loads = named.filter((track) => (track.who ? finding.evidence.process_figure_wrong
    : finding.evidence.cpu_figure_wrong !== false));
  const main = loads[0] || named[0];
  const caption = (/** @type {Span} */ view) => {
    const claim = fairClaimOf([main], view);
    if (!isSteal) return 'the line is what top says; the area is what really ran';
    return claim ? `the hypervisor takes ${percent(claim.steal)} of ${main.name} in this view` : '';
  };
  return { loads, caption, samples: false,
    cpus: named.filter((track) => !track.who), threads: named.filter((track) => track.who),
    window: isSteal ? aroundSteal(trace, main) : aroundMisreport(trace, main, finding) };
}

/** @param {Trace} trace @returns {Evidence} */
function evidenceInSamples(trace) {
  const tally = (/** @type {import('./points.js').Points} */ points, /** @type {Span} */ view) => {
    let sum = 0;
    points.each(trace.forPoints(trace.around(view)), (_state, _thread, _cpu, amount) => {
      sum += amount;
    });
    return sum;
  };
  const busiest = largest(trace.cpus, (cpu) => timeIn(cpu, BUSY, trace.whole));
  return { window: trace.whole, cpus: busiest.slice(0, MOST_CPUS), threads: [], loads: [],
    samples: true,
    caption: (view) => `${counted(tally(trace.samples, view), 'sample')} and ` +
      `${counted(tally(trace.throttles, view), 'throttle')} in this view` };
}

/**
 * The subject first.
 * @param {Trace} trace @param {Finding} finding @param {Symptom} symptom
 */
function namedBy(trace, { id, subject, evidence }, symptom) {
  const size = (/** @type {Track} */ track) => timeIn(track, symptom.terms, trace.whole);
  if (id === 'events-lost') return largest(trace.cpus, size).slice(0, MOST_CPUS);
  const own = subject.tid ? threadWithId(trace, subject.tid, symptom.terms)
    : largest(threadsOfProgram(trace, subject), size).slice(0, 1);
  const others = Object.keys(evidence).filter((key) => key.endsWith('_tid'))
    .flatMap((key) => threadWithId(trace, evidence[key], BUSY));
  return [...own, ...trace.cpus.filter((cpu) => cpu.number === subject.cpu), ...others];
}

/**
 * The other half of a claim that has two.
 * @param {Trace} trace @param {Finding} finding @param {Track[]} named
 */
function witnessOf(trace, { id, subject }, [first, ...others]) {
  const [track] = id === 'preempted' ? others.filter(({ who }) => who)
    : id === 'idle-while-queued' ? others.filter(({ who }) => !who)
    : id === 'uneven-threads' ? largest(threadsOfProgram(trace, subject),
      (peer) => (peer === first ? 0 : timeIn(peer, BUSY, trace.whole))) : [];
  const symptom = track && !track.who ? { ...SPINNING, terms: [IDLE], words: 'is idle' } : SPINNING;
  return track && { track, symptom, coincides: id !== 'uneven-threads' };
}

/** @param {Store} store @param {Finding} finding @returns {Evidence} */
export function evidenceOf(store, finding) {
  const { trace } = store;
  const { id } = finding;
  if (id.startsWith('sampling-')) return evidenceInSamples(trace);
  const symptom = SYMPTOMS[id] || SPINNING;
  const named = namedBy(trace, finding, symptom);
  const [subject] = named;
  if (!subject) {
    return { window: trace.whole, cpus: [], threads: [], loads: [], samples: false,
      caption: () => '' };
  }
  if (id === 'tick-aliasing' || id === 'steal') return evidenceInLoad(trace, finding, named);

  const witness = witnessOf(trace, finding, named);
  const score = (/** @type {Span} */ span) => Math.min(timeIn(subject, symptom.terms, span),
    witness && witness.coincides ? timeIn(witness.track, witness.symptom.terms, span) : Infinity);
  const shown = witness ? [subject, witness.track].filter((track) => track.who) : [subject];
  const window = id === 'events-lost' ? aroundGap(trace, subject)
    : symptom.intervals < Infinity ? worstWindow(store, shown, symptom, score) : trace.whole;
  const cast = castOf(trace, finding, symptom, named, window);
  if (id === 'single-cpu-saturated' && trace.cpus.length <= MOST_CPUS) cast.cpus = trace.cpus;
  const caption = (/** @type {Span} */ view) => `${sayShare(trace, subject, symptom, view)} of ` +
    `this view${witness ? `, and ${sayShare(trace, witness.track, witness.symptom, view)}` : ''}`;
  return { window, ...cast, loads: [], samples: false, caption };
}
