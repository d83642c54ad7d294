/** Numbers and names as people read them. */

const UNITS = ['ns', 'µs', 'ms', 's'];
/** The categories that src/render/escape.c escapes. */
const UNPRINTABLE = /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Cs}\p{Cn}]/gu;

/**
 * Spells out control characters, and those that reorder or hide text.
 * @param {string} text
 */
export function printable(text) {
  return text.replace(UNPRINTABLE, (character) => {
    const code = Number(character.codePointAt(0)).toString(16);
    if (code.length > 4) return `\\u{${code}}`;
    return code.length > 2 ? `\\u${code.padStart(4, '0')}` : `\\x${code.padStart(2, '0')}`;
  });
}

/**
 * The largest unit that `ns` has one of.
 * @param {number} ns
 */
function unitOf(ns) {
  const power = Math.min(3, Math.floor(Math.log10(Math.max(1, ns)) / 3));
  return { name: UNITS[power], ns: 1000 ** power };
}

/**
 * "4.002 ms": four significant digits.
 * @param {number} ns
 */
export function duration(ns) {
  const unit = unitOf(ns);
  const value = ns / unit.ns;
  return `${unit.ns === 1 || value >= 1000 ? count(value) : value.toPrecision(4)} ${unit.name}`;
}

/** @param {number} value */
export function count(value) {
  return String(Math.round(value)).replace(/\B(?=(\d{3})+$)/g, ',');
}

/** @param {number} value @param {string} noun */
export function counted(value, noun) {
  return `${count(value)} ${noun}${value === 1 ? '' : 's'}`;
}

/**
 * "21%"; one decimal below 10%.
 * @param {number} share
 */
export function percent(share) {
  return `${(100 * share).toFixed(share > 0 && share < 0.0995 ? 1 : 0)}%`;
}

/**
 * Exactly, with no zeros at the end.
 * @param {number | bigint} ns a whole number
 */
export function seconds(ns) {
  const digits = String(ns).padStart(10, '0');
  return `${digits.slice(0, -9)}.${digits.slice(-9)}`.replace(/\.?0*$/, '');
}

/**
 * The nanoseconds in "1.25", "+1.25 s" or "500ms", or NaN. Digits below a nanosecond are dropped.
 * @param {string} text
 */
export function parseTime(text) {
  const match = /^\+?(?=\.?\d)(\d*)(?:\.(\d*))?\s*([numµμ]?s)?$/.exec(text.trim().toLowerCase());
  if (!match) return NaN;
  const digits = 3 * UNITS.indexOf((match[3] || 's').replace(/[uμ]/, 'µ'));
  return Number(match[1] + (match[2] || '').padEnd(digits, '0').slice(0, digits));
}

/**
 * As one word for a shell.
 * @param {string} text
 */
export function quoted(text) {
  return /^[\w:,./=-]+$/.test(text) ? text : `'${text.replace(/'/g, "'\\''")}'`;
}
