/** The range's flame graph, with callers above what they call. */
import { largest } from './arrays.js';
import { button, choices, element, fill } from './dom.js';
import { count, counted, duration, percent } from './format.js';
import { sumSamples, sumSleeps } from './stacks.js';

/** @typedef {import('./stacks.js').Frame} Frame */

const KINDS = { cpu: 'On CPU', stalled: 'Lock, I/O, memory', blocked: 'All blocked' };
const LEAST_SHARE = 0.002;
const FRAME_HEIGHT = 17;

/**
 * @param {HTMLElement} graph @param {Frame[]} path from the root to the frame that fills the width
 * @param {(size: number) => string} spell
 */
function draw(graph, path, spell) {
  const focus = path[path.length - 1];
  /** @type {HTMLElement[]} */
  const boxes = [];
  const addBox = (/** @type {Frame[]} */ to, /** @type {number} */ left) => {
    const { name, role, size } = to[to.length - 1];
    const box = button(`.frame.${role}`, () => draw(graph, to, spell), name,
      element('span', spell(size)));
    box.title = `${name}\n${spell(size)}`;
    box.style.left = `${100 * left / focus.size}%`;
    box.style.width = `${100 * Math.min(1, size / focus.size)}%`;
    box.style.top = `${(to.length - 1) * FRAME_HEIGHT}px`;
    boxes.push(box);
  };
  const addChildren = (/** @type {Frame[]} */ to, /** @type {number} */ left) => {
    for (const child of largest(to[to.length - 1].children.values(), (frame) => frame.size)) {
      if (child.size < LEAST_SHARE * focus.size) break;
      addBox([...to, child], left);
      addChildren([...to, child], left);
      left += child.size;
    }
  };
  path.forEach((_, depth) => addBox(path.slice(0, depth + 1), 0));
  addChildren(path, 0);
  fill(graph, ...boxes);
}

/** @param {Timeline} timeline @param {string} kind */
function treeFor({ store, evidence }, kind) {
  const { trace, summed } = store;
  if (kind === 'cpu') {
    const { profile } = (evidence && evidence.audit) || trace;
    const { root, samples, idle } =
      sumSamples(trace, profile, summed, (track) => store.finds(track));
    const note = `${counted(samples, 'sample')} of ${profile.name}` +
      (idle ? `, without the ${count(idle)} of the idle task` : '');
    return { root, spell: (/** @type {number} */ size) => percent(size / root.size),
      note: samples || idle ? note : 'No samples here.' };
  }
  const { root, inferred } = sumSleeps(trace, summed,
    (track) => track.inScope && store.finds(track), kind === 'stalled');
  const stacks = trace.sees('stacks')
    ? `${percent(inferred / root.size)} of this time has a stack inferred from its wait site`
    : 'This trace has no stacks.';
  return { root, spell: duration, note: root.size ? stacks : 'No such waits here.' };
}

/**
 * Unless one was chosen, the first kind that has anything.
 * @param {Timeline} timeline
 */
export function flamePane(timeline) {
  const { store } = timeline;
  const kinds = Object.keys(KINDS);
  let [kind] = kinds.includes(store.now.flame) ? [store.now.flame] : kinds;
  let tree = treeFor(timeline, kind);
  for (const next of store.now.flame ? [] : kinds.slice(1)) {
    if (!tree.root.size) tree = treeFor(timeline, kind = next);
  }
  const graph = element('div.flame');
  if (tree.root.size) draw(graph, [tree.root], tree.spell);
  return [element('div.options', choices(KINDS, kind, (flame) => store.set({ flame })),
    element('span.note', tree.note)), graph];
}
