/** The range's flame graph, with callers above what they call. */
import { largest } from './arrays.js';
import { button, element } from './dom.js';
import { framesOf } from './frames.js';
import { sumStacks } from './stacks.js';
import { TERM_KEYS } from './terms.js';

/**
 * @typedef {{name: string, look: string, file: string | null, size: number,
 *   children: Map<string, Branch>}} Branch
 */

const LEAST_SHARE = 0.002;
const FRAME_HEIGHT = 17;

/**
 * Threads of one name share a branch. A run time's machinery counts for its caller.
 * @param {Trace} trace @param {import('./stacks.js').StackSum[]} sums
 */
function treeOf(trace, sums) {
  /** @type {Branch} */
  const root = { name: 'all', look: 'thread', file: null, size: 0, children: new Map() };
  for (const { track, stack, state, size } of sums) {
    let branch = root;
    /** @type {(name: string, look: string, file?: string | null) => void} */
    const descend = (name, look, file = null) => {
      const key = `${look} ${name} ${file}`;
      const child = branch.children.get(key) || { name, look, file, size: 0, children: new Map() };
      branch.children.set(key, child);
      child.size += size;
      branch = child;
    };
    root.size += size;
    descend((track && track.who && track.who.comm) || '[no thread]', 'thread');
    const site = state !== null && trace.siteOf(trace.states[state]);
    if (site) descend(site.reason, TERM_KEYS[trace.terms[state]]);
    const frames = framesOf(trace, stack).reverse();
    const calls = frames.filter(({ origin }) => origin !== 'system');
    for (const { name, origin, file, image } of calls.length ? calls : frames) {
      descend(name, origin, image ? null : file);
    }
  }
  return root;
}

/** @param {Branch} branch */
function wordFor({ name, file }) {
  return `${name}${file ? `@${file}` : ''}`.replace(/[%;]/g, encodeURIComponent);
}

/**
 * From the root to the frame that the address names, or as near as this range goes.
 * @param {Branch} root @param {string} words
 */
function pathTo(root, words) {
  const path = [root];
  for (const word of words.split(';')) {
    const child = [...path[path.length - 1].children.values()].find((one) => wordFor(one) === word);
    if (!child) break;
    path.push(child);
  }
  return path;
}

/**
 * @param {Store} store @param {Branch[]} path from the root to the frame that fills the width
 * @param {(size: number) => string} spell
 */
function boxesFor(store, path, spell) {
  const widest = path[path.length - 1];
  /** @type {HTMLElement[]} */
  const boxes = [];
  const addBox = (/** @type {Branch[]} */ to, /** @type {number} */ left) => {
    const { name, look, file, size } = to[to.length - 1];
    const frame = to.slice(1).map(wordFor).join(';');
    const box = button(`.frame.${look}`, () => store.jump({ frame }), name,
      element('span', spell(size)));
    box.title = [name, file, spell(size)].filter(Boolean).join('\n');
    box.dataset.id = frame;
    box.style.left = `${100 * left / widest.size}%`;
    box.style.width = `${100 * Math.min(1, size / widest.size)}%`;
    box.style.top = `${(to.length - 1) * FRAME_HEIGHT}px`;
    boxes.push(box);
  };
  const addChildren = (/** @type {Branch[]} */ to, /** @type {number} */ left) => {
    for (const child of largest(to[to.length - 1].children.values(), ({ size }) => size)) {
      if (child.size < LEAST_SHARE * widest.size) break;
      addBox([...to, child], left);
      addChildren([...to, child], left);
      left += child.size;
    }
  };
  path.forEach((_, depth) => addBox(path.slice(0, depth + 1), 0));
  addChildren(path, 0);
  return boxes;
}

/** @param {Store} store */
export function flamePane(store) {
  const { sums, spell, options } = sumStacks(store);
  const root = treeOf(store.trace, sums);
  const boxes = root.size ? boxesFor(store, pathTo(root, store.now.frame), spell) : [];
  return [options, element('div.flame', ...boxes)];
}
