/** Builds elements. Text only ever becomes a text node, so no name is taken for markup. */
import { printable } from './format.js';
import { ABSENT, TERM_KEYS } from './terms.js';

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

/** @param {HTMLElement} control */
function identityOf(control) { return control.dataset.id || control.textContent; }

/** @param {Element} parent @returns {HTMLElement[]} */
function controlsIn(parent) { return Array.from(parent.querySelectorAll('button, summary, code')); }

/**
 * If the keyboard's focus was inside, it passes to the same control among the new ones; or else to
 * the one in its place, or to the rows.
 * @param {Element} parent @param {...Child} children
 */
export function fill(parent, ...children) {
  const active = /** @type {HTMLElement} */ (document.activeElement);
  const place = parent.contains(active) ? controlsIn(parent).indexOf(active) : -1;
  parent.replaceChildren();
  for (const child of children) {
    if (child) parent.append(typeof child === 'string' ? printable(child) : child);
  }
  if (place < 0) return;
  const controls = controlsIn(parent);
  const heir = controls.find((control) => identityOf(control) === identityOf(active)) ||
    controls[Math.min(place, controls.length - 1)] || byId('scroller');
  heir.focus({ preventScroll: true });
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

/**
 * Text to be copied. Reaching it by keyboard selects it, as a click does.
 * @param {string} text
 */
export function code(text) {
  const made = element('code', text);
  made.tabIndex = 0;
  made.addEventListener('focus', () =>
    /** @type {Selection} */ (getSelection()).selectAllChildren(made));
  return made;
}

/** @param {Float64Array} sums the time by term */
export function bar(sums) {
  const whole = sums.reduce((sum, ns) => sum + ns);
  return element('span.bar', ...Array.from(sums, (ns, term) => {
    if (!ns || term === ABSENT) return null;
    const part = element(`i.swatch.${TERM_KEYS[term]}`);
    part.style.width = `${100 * ns / whole}%`;
    return part;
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
