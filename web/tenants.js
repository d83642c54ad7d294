/** Who had the CPUs while a thread waited for one. */
import { addTo, largest } from './arrays.js';
import { count, percent } from './format.js';
import { isIrq, ownerOf } from './slices.js';
import { IDLE } from './terms.js';

const MOST_NAMED = 4;

/**
 * The threads of one program are one tenant, or a crowd of them would each look like a bystander.
 * @param {Trace} trace @param {Track} cpu @param {number} index
 * @returns {{key: unknown, name: string, thread?: Track}}
 */
function tenantAt(trace, cpu, index) {
  const term = cpu.lane.term(index);
  const thread = isIrq(term) ? null : ownerOf(trace, cpu, index);
  if (!thread || !thread.who) {
    return { key: isIrq(term) || term,
      name: isIrq(term) ? 'interrupts' : term === IDLE ? 'idle' : 'unknown' };
  }
  const { pid, program } = thread.who;
  const role = trace.roles[trace.roleByThread[thread.number] - 1];
  return pid === null || !program ? { key: role, name: role.stem, thread }
    : { key: program, name: program, thread };
}

/**
 * All of the wait's time, by who had the CPU that it waited for just then.
 * @param {Trace} trace @param {Track} waiter @param {Span} wait
 */
export function sayTenants(trace, { lane }, wait) {
  /** @type {Map<unknown, {name: string, threads: Map<Track, number>, ns: number}>} */
  const tenants = new Map();
  lane.each(wait, (piece) => {
    const cpu = trace.cpuByNumber[lane.other(piece) - 1];
    if (!cpu) return;
    cpu.lane.each([lane.edge(piece), lane.edge(piece + 1)], (index, ns) => {
      const { key, name, thread } = tenantAt(trace, cpu, index);
      const tenant = tenants.get(key) || { name, threads: new Map(), ns: 0 };
      tenants.set(key, tenant);
      tenant.ns += ns;
      if (thread) addTo(tenant.threads, thread, ns);
    });
  });
  const share = (/** @type {number} */ ns) => percent(ns / (wait[1] - wait[0]));
  const sorted = largest(tenants.values(), ({ ns }) => ns);
  const rest = sorted.length > MOST_NAMED + 1 ? sorted.splice(MOST_NAMED) : [];
  const parts = sorted.map(({ name, threads, ns }) => {
    const [first] = largest(threads, ([, own]) => own);
    if (threads.size < 2) return `${first ? first[0].name : name} ${share(ns)}`;
    const most = 2 * first[1] > ns ? ` (${first[0].name} ${share(first[1])})` : '';
    return `${count(threads.size)} threads of ${name} ${share(ns)}${most}`;
  });
  const others = rest.reduce((sum, { ns }) => sum + ns, 0);
  return [...parts, ...others ? [`${count(rest.length)} others ${share(others)}`] : []].join(', ');
}
