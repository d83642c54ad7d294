/**
 * Where a finding shows: its tracks, a stretch of time, and what to look for there. A rule that is
 * not listed here gets its subject's tracks over the whole trace.
 */
import { addTo, largest } from './arrays.js';
import { count, counted, duration, percent } from './format.js';
import { fairClaimOf } from './readings.js';
import { tenantsOf } from './slices.js';
import {
  ASLEEP, BUSY, HELD_UP, IDLE, INTERRUPTED, Kind, LOCKED, QUEUED, STALLED, THROTTLED, UNKNOWN,
} from './terms.js';
import {
  aroundGap, aroundMisreport, aroundSpike, aroundSteal, timeIn, worstWindow,
} from './windows.js';

/**
 * @typedef {object} Symptom what the subject spends its time in
 * @property {number[]} terms @property {string} words
 * @property {number} intervals how many of the subject's make a legible picture
 * @typedef {object} Evidence
 * @property {Span} window @property {Track[]} cpus @property {Track[]} threads
 * @property {Track[]} loads those whose load is the point
 * @property {Audit} [audit] if a profile is the point
 * @property {(view: Span) => string} caption what the tracks show in this view
 */

const MOST_CPUS = 4;
const MOST_THREADS = 10;
const MOST_COUNTED = 200000;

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
  'realtime-throttled': { terms: [THROTTLED], words: 'is throttled', intervals: 30 },
  'io-wait': { terms: [STALLED], words: 'waits for I/O or memory', intervals: 30 },
  'lock-contention': { terms: [LOCKED], words: 'waits for a lock', intervals: 20 },
  'event-loop-blocked': { terms: [ASLEEP], words: 'is asleep', intervals: 20 },
  'uneven-threads': { ...SPINNING, intervals: 60 },
  'events-lost': { terms: [UNKNOWN], words: 'is unknown', intervals: Infinity },
};
/** What the holder of a lock may be doing. */
const HOLDING = [SPINNING, QUEUING, SYMPTOMS['io-wait'], SYMPTOMS['cgroup-throttled'],
  { ...SPINNING, terms: [ASLEEP], words: 'sleeps' }];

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
  const terms = finding.id === 'io-wait' ? HELD_UP : symptom.terms;
  const peers = largest(threadsOfProgram(trace, finding.subject), (track) =>
    timeIn(track, terms, window) - (finding.id === 'uneven-threads' ? 0 : least));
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
  return { loads, caption,
    cpus: named.filter((track) => !track.who), threads: named.filter((track) => track.who),
    window: isSteal ? aroundSteal(trace, main) : aroundMisreport(trace, main, finding) };
}

/** @param {Store} store @param {Finding} finding @param {Track[]} named @returns {Evidence} */
function evidenceInSpike(store, finding, named) {
  const { trace } = store;
  const window = aroundSpike(store, finding);
  const { cpus, threads } = castOf(trace, finding, SPINNING, named, window);
  const victims = largest(trace.cpus, (cpu) => timeIn(cpu, INTERRUPTED, window)).slice(0, 1);
  const shown = cpus.length || threads.length ? cpus : victims;
  const { bursts, period_ns } = finding.evidence;
  return { window, cpus: shown, threads, loads: [...shown.slice(0, 1), ...threads.slice(0, 1)],
    caption: () =>
      `${counted(Number(bursts), 'burst')} in all, about ${duration(Number(period_ns))} apart` };
}

/** @param {Trace} trace @param {Finding} finding @returns {Evidence} */
function evidenceInSamples(trace, { evidence }) {
  const profile = trace.profiles.find(({ name }) => name === evidence.event) || trace.profile;
  const due = Number(evidence.expected);
  const busiest = largest(trace.cpus, (cpu) => timeIn(cpu, BUSY, trace.whole));
  const caption = (/** @type {Span} */ view) => {
    const samples = counted(profile.samplesIn(trace.forPoints(trace.around(view))), 'sample');
    const isWhole = view[1] - view[0] >= trace.length;
    return `${samples} of ${profile.name} in this view` +
      (due && isWhole ? `, where ${count(due)} were due` : '');
  };
  return { window: trace.whole, cpus: busiest.slice(0, MOST_CPUS), threads: [], loads: [],
    audit: { profile, due }, caption };
}

/**
 * Nothing, if counting them would slow the picture.
 * @param {Trace} trace @param {Track} cpu @param {Span} view
 */
function saySwitches(trace, cpu, view) {
  const span = trace.around(view);
  if (trace.episodes.indexAt(span[1]) - trace.episodes.indexAt(span[0]) > MOST_COUNTED) return '';
  let switches = 0;
  trace.episodes.each(trace.forPoints(span), (state, _thread, number, amount) => {
    if (number === cpu.number && trace.states[state].kind === Kind.SLICE) switches += amount;
  });
  const pace = switches > 1 ? `, one every ${duration((span[1] - span[0]) / switches)}` : '';
  const noun = switches === 1 ? 'switch' : 'switches';
  return `${cpu.name} has ${count(switches)} ${noun} in this view${pace}`;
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
  if (id === 'lock-contention' && others.length) {
    const [track] = others;
    // Where threads take turns, each waits for longer than it holds, and none is the holder.
    const waited = timeIn(track, [LOCKED], trace.whole);
    const [symptom] = largest(HOLDING, ({ terms }) => timeIn(track, terms, trace.whole) - waited);
    return symptom && { track, symptom, coincides: true };
  }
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
  if (id.startsWith('sampling-')) return evidenceInSamples(trace, finding);
  const symptom = SYMPTOMS[id] || SPINNING;
  const named = namedBy(trace, finding, symptom);
  const [subject] = named;
  if (id === 'periodic-spike') return evidenceInSpike(store, finding, named);
  if (!subject) return { window: trace.whole, cpus: [], threads: [], loads: [], caption: () => '' };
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
  const isStorm = id === 'switch-storm' && cast.cpus.length > 0;
  return { window, ...cast, loads: [],
    caption: (view) => (isStorm && saySwitches(trace, cast.cpus[0], view)) || caption(view) };
}
