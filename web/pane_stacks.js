/** The range's time by the program's own functions, and the chosen one's largest stacks. */
import { groupBy, largest } from './arrays.js';
import { button, element } from './dom.js';
import { count } from './format.js';
import { baseName, firstOf, framesOf, leadOf, stackList } from './frames.js';
import { sizeOf, sumStacks } from './stacks.js';

/**
 * @typedef {import('./stacks.js').StackSum} StackSum
 * @typedef {{key: string, name: string, place: string, sums: StackSum[]}} Lead
 */

const MOST_FUNCTIONS = 30;
const MOST_STACKS = 3;

/**
 * Frames that have no name are summed by their image.
 * @param {Trace} trace @param {StackSum[]} sums
 */
function leadsOf(trace, sums) {
  /** @type {Map<string, Lead>} */
  const leads = new Map();
  for (const sum of sums) {
    const frame = leadOf(framesOf(trace, sum.stack));
    const name = !frame ? '(no stack)' : frame.named ? frame.name : '(no symbols)';
    const place = (frame && (frame.image || frame.file)) || '';
    const key = `${name}@${place}`;
    const lead = leads.get(key) || { key, name, place, sums: [] };
    leads.set(key, lead);
    lead.sums.push(sum);
  }
  return largest(leads.values(), (lead) => sizeOf(lead.sums));
}

/**
 * Stacks that would look the same are one, and the largest of them is there to be opened.
 * @param {Trace} trace @param {Lead} lead @param {(size: number) => string} spell
 */
function stacksOf(trace, { sums, place }, spell) {
  const byStack = largest(groupBy(sums, ({ stack }) => stack), sizeOf);
  const alike = largest(groupBy(byStack, ([{ stack }]) => JSON.stringify(
    firstOf(framesOf(trace, stack)).map(({ name, file, line }) => [name, file, line]))),
  (stacks) => sizeOf(stacks.flat()));
  const rest = alike.splice(MOST_STACKS);
  const flawed = trace.description.frames.find(({ note, image }) => note && image === place);
  return element('div', flawed ? element('p.note', flawed.note) : null,
    ...alike.map((stacks) => stackList(trace, spell(sizeOf(stacks.flat())) +
      (stacks.length > 1 ? `, in ${count(stacks.length)} stacks like this` : ''),
    stacks[0][0].stack)),
    rest.length > 0 && element('p.note',
      `${spell(sizeOf(rest.flat(2)))} in ${count(rest.length)} more; the flame graph has them.`));
}

/** @param {Store} store */
export function stacksPane(store) {
  const { trace } = store;
  const { sums, spell, options } = sumStacks(store);
  const leads = leadsOf(trace, sums);
  if (!leads.length) return [options];
  const chosen = leads.find(({ key }) => key === store.now.lead) || leads[0];
  const items = leads.slice(0, MOST_FUNCTIONS).map((lead) => {
    const item = button('', () => store.set({ lead: lead.key }),
      element('span.share', spell(sizeOf(lead.sums))), element('span.what', lead.name),
      element('span.place', baseName(lead.place)));
    item.title = `${lead.name}\n${lead.place}`;
    item.setAttribute('aria-current', String(lead === chosen));
    return item;
  });
  const rest = leads.slice(MOST_FUNCTIONS);
  return [options, element('div.stacks',
    element('div.list', ...items, rest.length > 0 && element('p.note',
      `${spell(sizeOf(rest.flatMap((lead) => lead.sums)))} in ${count(rest.length)} more`)),
    stacksOf(trace, chosen, spell)),
  element('p.note', "A function's share includes the libraries and the kernel that it calls.")];
}
