/** Small helpers for numbers and sorted arrays. */

/** @param {number} value @param {number} low @param {number} high */
export function clamp(value, low, high) {
  return Math.max(low, Math.min(high, value));
}

/**
 * The first index from `low` that is not `isBefore`, or `high`.
 * @param {number} low @param {number} high @param {(index: number) => boolean} isBefore
 */
export function bisect(low, high, isBefore) {
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (isBefore(middle)) low = middle + 1;
    else high = middle;
  }
  return low;
}

/**
 * Those with a size above zero, largest first.
 * @template T @param {Iterable<T>} items @param {(item: T) => number} size @returns {T[]}
 */
export function largest(items, size) {
  const sized = Array.from(items, (item) => ({ item, size: size(item) }));
  return sized.filter((each) => each.size > 0).sort((a, b) => b.size - a.size)
    .map((each) => each.item);
}

/** @template K @param {Map<K, number>} map @param {K} key @param {number} amount */
export function addTo(map, key, amount) {
  map.set(key, (map.get(key) || 0) + amount);
}

/**
 * In the order of their first members.
 * @template T @param {Iterable<T>} items @param {(item: T) => unknown} keyOf @returns {T[][]}
 */
export function groupBy(items, keyOf) {
  /** @type {Map<unknown, T[]>} */
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key) || [];
    groups.set(key, group);
    group.push(item);
  }
  return [...groups.values()];
}
