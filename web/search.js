/** Which threads a search finds. */

/** @param {string | number | null} text */
function plain(text) {
  return text === null ? '' : String(text).trim().replace(/\s+/g, ' ').toLowerCase();
}

/**
 * Both ways in which the page prints a name with its id.
 * @param {string | null} name @param {number | null} id
 */
function spellings(name, id) {
  return id === null ? [] : [`${name || 'thread'} ${id}`, `${name || 'thread'}[${id}]`];
}

/**
 * The thread that it names; or else those with its id or in its process; or else those that have it
 * in a name. Null if it is empty.
 * @param {Track[]} threads @param {string} search
 */
export function findThreads(threads, search) {
  const wanted = plain(search);
  if (!wanted) return null;
  const isWanted = (/** @type {string | number | null} */ text) => plain(text) === wanted;
  /** @type {((who: Who) => boolean)[]} */
  const tests = [
    ({ comm, tid }) => spellings(comm, tid).some(isWanted),
    ({ tid, program, pid }) => [tid, pid, ...spellings(program, pid)].some(isWanted),
    ({ comm, tid, program, cgroup }) =>
      [...spellings(comm, tid), program, cgroup].some((text) => plain(text).includes(wanted)),
  ];
  const found = tests.map((test) => threads.filter(({ who }) => who && test(who)));
  return new Set(found.find((some) => some.length));
}
