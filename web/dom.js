/** Builds elements. Text only ever becomes a text node, so no name is taken for markup. */
import { printable } from './format.js';

/** @typedef {Node | string | null | false} Child */

/**
 * @param {string} what a tag, and any classes after dots
 * @param {...Child} children
 */
export function element(what, ...children) {
  const [tag, ...classes] = what.split('.');
  const made = document.createElement(tag);
  made.classList.add(...classes);
  fill(made, ...children);
  return made;
}

/** @param {Element} parent @param {...Child} children */
export function fill(parent, ...children) {
  parent.replaceChildren();
  for (const child of children) {
    if (child) parent.append(typeof child === 'string' ? printable(child) : child);
  }
}

/** @param {string} what @param {() => void} act @param {...Child} children */
export function button(what, act, ...children) {
  const made = element(`button${what}`, ...children);
  made.addEventListener('click', act);
  return made;
}

/**
 * Buttons of which one is pressed.
 * @param {Record<string, string>} labels @param {string} chosen
 * @param {(key: string) => void} choose
 */
export function choices(labels, chosen, choose) {
  return element('div.buttons', ...Object.entries(labels).map(([key, label]) => {
    const made = button('', () => choose(key), label);
    made.dataset.choice = key;
    made.setAttribute('aria-pressed', String(key === chosen));
    return made;
  }));
}

/** @param {string} key of a colour @param {string} name */
export function keyed(key, name) {
  return element('li', element(`i.swatch.${key}`), name);
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} id */
export function inputById(id) {
  return /** @type {HTMLInputElement} */ (byId(id));
}
