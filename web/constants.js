/** The numbers that src/page/html_columns.c writes in. It puts them in the page, by name. */

const element = /** @type {Element} */ (document.querySelector('script[type="application/json"]'));
/** @type {{most_cpus: number, kinds: Record<string, number>, flags: Record<string, number>}} */
const constants = JSON.parse(element.textContent || '');
element.remove();

export const MOST_CPUS = constants.most_cpus;
/** enum timeline_kind of src/page/timeline_entry.h. */
export const KINDS = Object.freeze({ ...constants.kinds });
export const FLAGS = constants.flags;
