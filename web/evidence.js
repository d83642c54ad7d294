/**
 * How a finding is shown: its participants' tracks, a view of its window, and a caption that
 * measures each one's term in that view.
 */
import { largest } from './arrays.js';
import { count, counted, duration, percent } from './format.js';
import { fairClaimOf } from './readings.js';
import {
  ABSENT, ASLEEP, BUSY, IDLE, INTERRUPTED, Kind, LOCKED, QUEUED, STALLED, THROTTLED, UNKNOWN,
  spellShare,
} from './terms.js';
import { centredOn, legibleView, timeIn } from './windows.js';

/**
 * @typedef {object} Symptom what a participant spends its time in
 * @property {number[]} terms @property {string} words
 * @property {number} intervals how many of its own make a legible picture
 * @typedef {Participant & {track: Track, symptom: Symptom | undefined}} Party
 * @typedef {object} Picture
 * @property {Span} view
 * @property {(view: Span) => string} caption what the tracks show in this view
 * @property {Track[]} [loads] those whose load is the point
 * @property {Audit} [audit] if a profile is the point
 * @typedef {Picture & {cpus: Track[], threads: Track[], loads: Track[]}} Evidence
 */

const MOST_CPUS = 4;
const MOST_THREADS = 10;
const MOST_CAPTIONED = 3;
const MOST_COUNTED = 200000;
const COUNTED_INTERVALS = 24;
const LEAST_STEAL_NS = 10e9;
const LEAST_MISREPORT_NS = 5e9;
const PERIODS_SHOWN = 4.5;

/** @type {Symptom} */
const STALLING = { terms: [STALLED], words: 'waits for I/O or memory', intervals: 30 };
/**
 * By a participant's term.
 * @type {Record<string, Symptom>}
 */
const SYMPTOMS = {
  running: { terms: BUSY, words: 'is on a CPU', intervals: 60 },
  interrupted: { terms: INTERRUPTED, words: 'is interrupted', intervals: 60 },
  queued: { terms: [QUEUED], words: 'is queued', intervals: 30 },
  throttled: { terms: [THROTTLED], words: 'is throttled', intervals: 30 },
  blocked: { terms: [ASLEEP], words: 'is asleep', intervals: 20 },
  idle: { terms: [IDLE], words: 'is idle', intervals: Infinity },
  unknown: { terms: [UNKNOWN], words: 'is unknown', intervals: Infinity },
};
/**
 * By the reasons that have a colour of their own.
 * @type {Record<string, Symptom>}
 */
const SLEEPS = {
  lock: { terms: [LOCKED], words: 'waits for a lock', intervals: 20 },
  io: STALLING,
  memory: STALLING,
};

/** @param {Track} track @param {number[]} terms @param {Span} span */
function shareOf(track, terms, span) {
  return timeIn(track, terms, span) / (span[1] - span[0]);
}

/** @param {Track} track @param {Symptom} symptom @param {Span} span */
function saySymptom(track, { terms, words }, span) {
  const unknown = terms.includes(UNKNOWN) ? 0 : shareOf(track, [UNKNOWN], span);
  const share = spellShare(shareOf(track, terms, span), unknown);
  return `${track.name} ${share === 'unknown' ? 'is unknown for 100%' : `${words} for ${share}`}`;
}

/** @param {Track} track @param {Span} span */
function lifeIn({ lane }, span) {
  return lane.sum(span).reduce((sum, ns, term) => (term === ABSENT ? sum : sum + ns), 0);
}

/**
 * The subject first. A reused id has several tracks, and the window tells which is meant.
 * @param {Trace} trace @param {Finding} finding @param {Span} window @returns {Party[]}
 */
function partiesOf(trace, { participants, subject }, window) {
  const parties = participants.flatMap((each) => {
    const tracks = each.tid === null ? trace.cpus.filter(({ number }) => number === each.cpu)
      : trace.threads.filter(({ who }) => who && who.tid === each.tid);
    const symptom = SLEEPS[each.reason || ''] || SYMPTOMS[each.term || ''];
    return largest(tracks, (track) => 1 + lifeIn(track, window)).slice(0, 1)
      .map((track) => ({ ...each, track, symptom }));
  });
  const isSubject = (/** @type {Party} */ { tid }) => tid !== null && tid === subject.tid;
  return [...parties.filter(isSubject), ...parties.filter((party) => !isSubject(party))];
}

/** @param {Store} store @param {Span} window @param {Track[]} loads @returns {Picture} */
function pictureOfSteal(store, window, loads) {
  const caption = (/** @type {Span} */ view) => {
    const claim = fairClaimOf(loads.slice(0, 1), view);
    return claim ? `the hypervisor takes ${percent(claim.steal)} of ${loads[0].name} in this view`
      : '';
  };
  return { loads, caption,
    view: centredOn(store, window, Math.max(window[1] - window[0], LEAST_STEAL_NS)) };
}

/**
 * Two beats, if the error has a beat.
 * @param {Store} store @param {Finding} finding @param {Span} window @param {Track[]} loads
 * @returns {Picture}
 */
function pictureOfMisreport(store, { evidence }, window, loads) {
  const width = Math.max(2 * Number(evidence.beat_ns) || Infinity, LEAST_MISREPORT_NS);
  return { loads, view: centredOn(store, window, Math.min(width, store.trace.length)),
    caption: () => 'the line is what top says; the area is what really ran' };
}

/**
 * @param {Store} store @param {Finding} finding @param {Span} window @param {Track[]} tracks
 * @returns {Picture}
 */
function pictureOfBursts(store, { evidence: { bursts, period_ns } }, window, tracks) {
  return { view: centredOn(store, window, PERIODS_SHOWN * Number(period_ns)),
    loads: [...tracks.filter(({ who }) => !who).slice(0, 1),
      ...tracks.filter(({ who }) => who).slice(0, 1)],
    caption: () =>
      `${counted(Number(bursts), 'burst')} in all, about ${duration(Number(period_ns))} apart` };
}

/** @param {Trace} trace @param {Finding} finding @returns {Picture} */
function pictureOfSamples(trace, { evidence }) {
  const profile = trace.profiles.find(({ name }) => name === evidence.event) || trace.profile;
  const due = Number(evidence.expected);
  const caption = (/** @type {Span} */ view) => {
    const samples = counted(profile.samplesIn(trace.forPoints(trace.around(view))), 'sample');
    const isWhole = view[1] - view[0] >= trace.length;
    return `${samples} of ${profile.name} in this view` +
      (due && isWhole ? `, where ${count(due)} were due` : '');
  };
  return { view: trace.whole, audit: { profile, due }, caption };
}

/** @param {Trace} trace @param {Track} cpu @param {Span} span */
function saySwitches(trace, cpu, span) {
  let switches = 0;
  trace.episodes.each(trace.forPoints(span), (state, _thread, number, amount) => {
    if (number === cpu.number && trace.states[state].kind === Kind.SLICE) switches += amount;
  });
  const pace = switches > 1 ? `, one every ${duration((span[1] - span[0]) / switches)}` : '';
  const noun = switches === 1 ? 'switch' : 'switches';
  return `${cpu.name} has ${count(switches)} ${noun} in this view${pace}`;
}

/** @param {Trace} _trace @param {Track} cpu @param {Span} span */
function sayThreads(_trace, cpu, span) {
  const threads = new Set();
  cpu.lane.each(span, (index) => threads.add(cpu.lane.other(index)));
  threads.delete(0);
  return `${cpu.name} runs ${counted(threads.size, 'thread')} in this view`;
}

/**
 * These claim a number of events on a CPU, which no share of time shows.
 * @type {Record<string, typeof saySwitches>}
 */
const COUNTS = { 'switch-storm': saySwitches, 'process-churn': sayThreads };

/**
 * Not if counting would slow the picture.
 * @param {Trace} trace @param {Span} span
 */
function isCountable({ episodes }, [start, end]) {
  return episodes.indexAt(end) - episodes.indexAt(start) <= MOST_COUNTED;
}

/**
 * The first of each part, term and reason speaks for the others.
 * @param {Store} store @param {Finding} finding @param {Span} window @param {Party[]} parties
 * @returns {Picture}
 */
function pictureOfTerms(store, { id }, window, parties) {
  const { trace } = store;
  const kinds = parties.map(({ part, term, reason }) => `${part} ${term} ${reason}`);
  const told = parties.flatMap(({ track, symptom }, index) =>
    (symptom && kinds.indexOf(kinds[index]) === index ? [{ track, symptom }] : []))
    .slice(0, MOST_CAPTIONED);
  if (!told.length) return { view: window, caption: () => '' };
  const counter = COUNTS[id] && parties.find(({ cpu }) => cpu !== null);
  const score = (/** @type {Span} */ span) => {
    const [first, ...others] =
      told.map(({ track, symptom }) => shareOf(track, symptom.terms, span));
    return first * others.reduce((sum, share) => sum + share, 1);
  };
  const caption = (/** @type {Span} */ view) => {
    const span = trace.around(view);
    if (counter && isCountable(trace, span)) return COUNTS[id](trace, counter.track, span);
    const claims = told.filter(({ track }, index) => !index || lifeIn(track, span))
      .map(({ track, symptom }, index) =>
        saySymptom(track, symptom, span) + (index ? '' : ' of this view'));
    return claims.map((claim, index) =>
      (index && index === claims.length - 1 ? `and ${claim}` : claim)).join(', ');
  };
  const symptom = counter ? { ...told[0].symptom, intervals: COUNTED_INTERVALS } : told[0].symptom;
  const threads = told.map(({ track }) => track).filter(({ who }) => who);
  return { view: legibleView(store, window, threads, symptom, score), caption };
}

/** @param {Store} store @param {Finding} finding @returns {Evidence} */
export function evidenceOf(store, finding) {
  const { trace } = store;
  const origin = Number(trace.description.start_ns);
  const window = trace.around([finding.window.start_ns - origin, finding.window.end_ns - origin]);
  const parties = partiesOf(trace, finding, window);
  const tracks = parties.map(({ track }) => track);
  const [stolen, misreported] = ['stolen', 'misreported'].map((name) =>
    parties.filter(({ term }) => term === name).map(({ track }) => track));
  const picture = finding.id.startsWith('sampling-') ? pictureOfSamples(trace, finding)
    : finding.id === 'periodic-spike' ? pictureOfBursts(store, finding, window, tracks)
    : stolen.length ? pictureOfSteal(store, window, stolen)
    : misreported.length ? pictureOfMisreport(store, finding, window, misreported)
    : pictureOfTerms(store, finding, window, parties);
  const threads = tracks.filter((track, index) =>
    track.who && (!index || lifeIn(track, picture.view)));
  // A crowd of victims must not push the culprits off the screen.
  const culprits = parties.filter(({ part }) => part === 'culprit').map(({ track }) => track);
  const kept = [...new Set([tracks[0], ...culprits, ...threads])]
    .filter((track) => threads.includes(track)).slice(0, MOST_THREADS);
  const cpus = tracks.filter(({ who }) => !who).slice(0, MOST_CPUS);
  return { loads: [], ...picture, threads: kept, cpus: cpus.sort((a, b) => a.number - b.number) };
}
