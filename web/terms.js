/** The ledger's terms, split as finely as the page colours them, in the order that it stacks. */
import { KINDS } from './constants.js';
import { percent } from './format.js';

export const RUNNING = 0;
/** On a CPU's track: a thread outside the scope. */
export const OUTSIDE = 1;
export const HARDIRQ = 2;
export const SOFTIRQ = 3;
export const QUEUED = 4;
export const THROTTLED = 5;
/** Blocked on a lock. */
export const LOCKED = 6;
/** Blocked on I/O or on memory. */
export const STALLED = 7;
export const UNKNOWN = 8;
/** Blocked for any other reason. */
export const ASLEEP = 9;
export const IDLE = 10;
/** Before a thread's birth, or after its end. */
export const ABSENT = 11;
export const TERMS = 12;

/** Each has a colour of this name in style.css. */
export const TERM_KEYS = ['running', 'outside', 'hardirq', 'softirq', 'queued', 'throttled',
  'stalled', 'stalled', 'unknown', 'asleep', 'idle', 'absent'];
export const TERM_NAMES = ['running', 'outside the scope', 'hardirq', 'softirq', 'queued',
  'throttled', 'blocked: lock', 'blocked: I/O, memory', 'unknown', 'blocked: other', 'idle',
  'absent'];

export const BUSY = [RUNNING, OUTSIDE, HARDIRQ, SOFTIRQ];
export const INTERRUPTED = [HARDIRQ, SOFTIRQ];
/** Blocked, with work to do. */
export const HELD_UP = [LOCKED, STALLED];
export const BLOCKED = [LOCKED, STALLED, ASLEEP];
export const WAITING = [QUEUED, THROTTLED];
export const WITH_WORK = [...BUSY, ...WAITING, ...HELD_UP];

export const Kind = KINDS;

/** Less unknown time than this is lost in the rounding of a share. */
export const LEAST_UNKNOWN = 0.005;

/**
 * Any of the unknown time may belong to a share, which is then only a lower bound.
 * @param {number} share @param {number} unknown
 */
export function spellShare(share, unknown) {
  if (unknown < LEAST_UNKNOWN) return percent(share);
  return !share && unknown > 1 - LEAST_UNKNOWN ? 'unknown' : `≥ ${percent(share)}`;
}

/** @param {ArrayLike<number>} sums @param {number[]} terms @param {number} offset */
export function total(sums, terms, offset = 0) {
  let sum = 0;
  for (const term of terms) sum += sums[offset + term];
  return sum;
}
