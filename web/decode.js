/** Reads what src/page/html.c and html_columns.c wrote into the page. */
import { FLAGS, MOST_CPUS } from './constants.js';
import { printable } from './format.js';
import { Kind } from './terms.js';

/**
 * @typedef {{time: number, amount: number, state: number, kind: number, thread: number,
 *   waker: number, cpu: number, isJoined: boolean}} Entry
 */

const {
  TIME_MASK, TIME_FROM_LATEST, THREAD_MASK, THREAD_IS_OF_CPU, THREAD_IS_NONE, THREAD_IS_GIVEN,
  HAS_CPU, HAS_WAKER, HAS_AMOUNT, IS_JOINED,
} = FLAGS;
/** Chromium makes faster code of a function that is called often than of one long loop. */
const BATCH = 1024;

/** @param {Element} element */
async function inflate(element) {
  const text = atob(element.textContent || '');
  element.remove();
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  const Stream = /** @type {Inflater} */ (Reflect.get(window, 'DecompressionStream'));
  const body = /** @type {ReadableStream} */ (new Response(bytes).body);
  return new Uint8Array(await new Response(body.pipeThrough(new Stream('deflate'))).arrayBuffer());
}

/** @returns {Promise<{description: Description, columns: Uint8Array[]}>} */
export async function readParts() {
  const elements = document.querySelectorAll('data');
  const [json, ...columns] = await Promise.all(Array.from(elements, inflate));
  /** @type {Description} */
  const description = JSON.parse(new TextDecoder().decode(json));
  for (const thread of description.threads) {
    for (const key of /** @type {const} */ (['comm', 'program', 'cgroup'])) {
      const name = thread[key];
      thread[key] = name && printable(name);
    }
  }
  return { description, columns };
}

class Cursor {
  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.bytes = bytes;
    this.at = 0;
  }

  /** A varint below 2^31. */
  small() {
    let byte = this.bytes[this.at++];
    let value = byte & 0x7f;
    for (let shift = 7; byte >= 0x80; shift += 7) {
      byte = this.bytes[this.at++];
      value |= (byte & 0x7f) << shift;
    }
    return value;
  }

  /** One below 2^53. It multiplies, because shifts stop at 32 bits. */
  large() {
    let byte = this.bytes[this.at++];
    let value = byte & 0x7f;
    for (let scale = 0x80; byte >= 0x80; scale *= 0x80) {
      byte = this.bytes[this.at++];
      value += (byte & 0x7f) * scale;
    }
    return value;
  }
}

/**
 * @param {Description} description @param {Uint8Array[]} columns
 * @param {(entry: Entry) => void} visit the entry holds only during the call
 */
export function eachEntry(description, columns, visit) {
  const [flagBytes, states, threads, cpus, lows, highs, amounts] =
    columns.map((column) => new Cursor(column));
  const kinds = Uint8Array.from(description.states, (state) => state.kind);
  const cpuEnds = new Float64Array(description.cpus.length + 1);
  const threadEnds = new Float64Array(description.threads.length + 1);
  // A sample may come from a CPU that has no track.
  const cpuThreads = new Int32Array(MOST_CPUS + 1);
  const entry =
    { time: NaN, amount: NaN, state: 0, kind: 0, thread: 0, waker: 0, cpu: -1, isJoined: false };
  /** @param {number} first @param {number} end @param {number} latest @returns the new latest */
  function readBatch(first, end, latest) {
    for (let index = first; index < end; index++) {
      const flags = flagBytes.bytes[index];
      entry.state = states.small();
      entry.kind = kinds[entry.state];
      entry.isJoined = (flags & IS_JOINED) !== 0;
      if (flags & HAS_CPU) entry.cpu = cpus.small() - 1;

      const who = flags & THREAD_MASK;
      if (who === THREAD_IS_GIVEN) entry.thread = threads.small();
      else if (who === THREAD_IS_OF_CPU) entry.thread = cpuThreads[entry.cpu + 1];
      else if (who === THREAD_IS_NONE) entry.thread = 0;
      cpuThreads[entry.cpu + 1] = entry.thread;
      entry.waker = flags & HAS_WAKER ? threads.small() : 0;

      const isPoint = entry.kind >= Kind.SLICE;
      const trackEnd = entry.kind <= Kind.GAP ? cpuEnds[entry.cpu] : threadEnds[entry.thread];
      entry.time = latest;
      if (flags & TIME_MASK) {
        const low = lows.bytes[lows.at++];
        const value = low + 256 * highs.large();
        if ((flags & TIME_MASK) !== TIME_FROM_LATEST) entry.time = trackEnd + value;
        else entry.time += low & 1 ? -(value + 1) / 2 : value / 2;
        latest = Math.max(latest, entry.time);
      }
      if (flags & HAS_AMOUNT) entry.amount = amounts.large();
      else entry.amount = isPoint ? 1 : entry.time - trackEnd;

      if (entry.kind <= Kind.GAP) cpuEnds[entry.cpu] = entry.time;
      if (!isPoint) threadEnds[entry.thread] = entry.time;
      visit(entry);
    }
    return latest;
  }
  const count = flagBytes.bytes.length;
  for (let first = 0, latest = 0; first < count; first += BATCH) {
    latest = readBatch(first, Math.min(first + BATCH, count), latest);
  }
}
