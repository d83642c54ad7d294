/** Arrows from wakers to the threads that they wake. */
import { isBlocked, sleepBefore, wakerOf } from './slices.js';

/** With less room than this for each of a track's intervals, its arrows would hide them. */
const LEAST_PIXELS = 8;
const HEAD = 4;

/**
 * @typedef {(track: Track, irq: boolean) => number | null} Middle the y of a track's row, if any
 */

/**
 * @param {CanvasRenderingContext2D} pen @param {number} x @param {number} from @param {number} to
 */
function arrow(pen, x, from, to) {
  const way = Math.sign(to - from);
  const tip = to - 3 * way;
  pen.beginPath();
  pen.moveTo(x, from);
  pen.lineTo(x, tip - way * HEAD);
  pen.stroke();
  pen.beginPath();
  pen.arc(x, from, pen.lineWidth + 1, 0, 2 * Math.PI);
  pen.moveTo(x, tip);
  pen.lineTo(x - HEAD, tip - way * 1.6 * HEAD);
  pen.lineTo(x + HEAD, tip - way * 1.6 * HEAD);
  pen.fill();
}

/**
 * A waker that has no row is drawn on its CPU's. An interrupt's arrow is drawn only when chosen.
 * @param {Scene} scene @param {Track} thread @param {number} sleep
 * @param {Middle} middleOf
 */
function drawWake({ store: { trace }, surface }, thread, sleep, middleOf) {
  const waker = wakerOf(trace, thread, sleep);
  const to = middleOf(thread, false);
  if (!waker || !waker.choice || to === null) return;
  const { track, time, irq } = waker.choice;
  const cpu = irq ? track : trace.cpuByNumber[track.lane.other(track.lane.indexAt(time)) - 1];
  const [from] = [middleOf(track, irq), middleOf(cpu, irq)].filter((y) => y !== null);
  const x = Math.round(surface.xOf(waker.time)) + 0.5;
  if (from && from !== to && x >= 0 && x <= surface.width) arrow(surface.pen, x, from, to);
}

/**
 * @param {Scene} scene @param {Track[]} threads @param {Middle} middleOf
 */
export function drawWakes(scene, threads, middleOf) {
  const { surface: { pen, view, width }, palette } = scene;
  pen.strokeStyle = pen.fillStyle = palette.ink;
  pen.lineWidth = 1;
  pen.globalAlpha = 0.6;
  let room = width / LEAST_PIXELS;
  /** @type {[Track, number][]} */
  const wakes = [];
  for (const thread of threads) {
    const { lane } = thread;
    const last = lane.indexAt(view[1]);
    const before = wakes.length;
    let index = lane.indexAt(view[0]);
    for (let seen = 0; index < last && seen < width / LEAST_PIXELS; seen++) {
      if (isBlocked(lane.term(index)) && lane.other(index)) wakes.push([thread, index]);
      index = lane.next(index);
    }
    if (index < last) wakes.length = before;
    room -= wakes.length - before;
  }
  if (room >= 0) for (const [thread, sleep] of wakes) drawWake(scene, thread, sleep, middleOf);
  pen.globalAlpha = 1;
}

/**
 * @param {Scene} scene @param {Track} thread @param {number} time
 * @param {Middle} middleOf
 */
export function drawChosenWake(scene, thread, time, middleOf) {
  const { pen } = scene.surface;
  const sleep = sleepBefore(thread, thread.lane.indexAt(time));
  pen.strokeStyle = pen.fillStyle = scene.palette.ink;
  pen.lineWidth = 2;
  if (sleep >= 0) drawWake(scene, thread, sleep, middleOf);
}
