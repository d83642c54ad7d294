/** A stack as its reader wants it: the program's own functions first, with file and line. */
import { element } from './dom.js';
import { counted } from './format.js';

/**
 * Innermost first.
 * @param {Trace} trace @param {number | null} stack
 */
export function framesOf({ description: { stacks, frames } }, stack) {
  return stack === null ? [] : stacks[stack].map((number) => frames[number]);
}

/**
 * The frame that a stack's time counts for: the innermost of the program's own, or else the
 * innermost that is no run time's machinery.
 * @param {Frame[]} frames @returns {Frame | undefined}
 */
export function leadOf(frames) {
  return frames.find(({ origin }) => origin === 'own') ||
    frames.find(({ origin }) => origin !== 'system') || frames[0];
}

/** @param {string} path */
export function baseName(path) { return path.replace(/.*\/(?=.)/, ''); }

/**
 * Its name, and its file and line, or else its image.
 * @param {Frame} frame @param {boolean} isWhole with the file's folder
 */
function itemFor({ name, origin, file, line, image, named, inlined }, isWhole) {
  const place = file ? `${isWhole ? file : baseName(file)}${line ? `:${line}` : ''}`
    : named && origin !== 'kernel' && image ? baseName(image) : '';
  const item = element(`li.${origin}`, element('span.function', name),
    place && element('span.place', `${place}${inlined ? ', inlined' : ''}`));
  item.title = file || image || '';
  return item;
}

/**
 * The program's own; or without any, the libraries'; or without those, all.
 * @param {Frame[]} frames
 */
export function firstOf(frames) {
  return ['own', 'library'].map((wanted) => frames.filter(({ origin }) => origin === wanted))
    .find((some) => some.length) || frames;
}

/** @param {Trace} trace @param {string} title @param {number | null} stack */
export function stackList(trace, title, stack) {
  const frames = framesOf(trace, stack);
  if (!frames.length) return null;
  const first = firstOf(frames);
  const callee = frames.slice(0, frames.indexOf(first[0])).reverse()
    .find(({ origin, named }) => named && origin === 'library');
  const list = element('ol.first', ...first.map((frame) => itemFor(frame, false)));
  if (callee) list.children[0].append(element('span.place', `calls ${callee.name}`));
  const isWhole = first.length === frames.length && !frames.some(({ file }) => file);
  return element('div.stack', element('h3', title), list, !isWhole && element('details',
    element('summary', `The whole stack, ${counted(frames.length, 'frame')}`),
    element('ol', ...frames.map((frame) => itemFor(frame, true)))));
}
