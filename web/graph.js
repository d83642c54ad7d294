/** The wait graph as a picture: a card for each role, and arrows from its waits to others. */
import { largest } from './arrays.js';
import { bar, button, byId, element, fill } from './dom.js';
import { chooseFocus } from './focus.js';
import { count, duration, percent } from './format.js';
import { ASLEEP, BUSY, TERM_KEYS, UNKNOWN, WITH_WORK, spellShare, total } from './terms.js';

/** @typedef {{role: Role, edges: Edge[], top: number}} Card */

const FEW_ROLES = 6;
const MOST_ROLES = 60;
const MOST_EDGES = 4;
/** Of a role's time: for a wait in which it has work to do, and for any other. */
const LEAST_LOSS = 0.01;
const LEAST_SLEEP = 0.05;
/** In pixels; style.css has the first three too. */
const [HEAD, ROW, GAP, LANE, TIP] = [32, 20, 10, 9, 9];

/** @param {Role} role */
function shownEdges({ edges, life }) {
  const large =
    edges.filter(({ term, ns }) => ns >= life * (term === ASLEEP ? LEAST_SLEEP : LEAST_LOSS));
  return large.slice(0, MOST_EDGES);
}

/**
 * Those that the findings name, and then the busiest in the scope. Each is followed by the roles
 * that it waits for.
 * @param {Trace} trace @param {number} most
 */
function cardsOf(trace, most) {
  const named = trace.findings.flatMap(({ participants }) => participants.flatMap(({ tid }) =>
    trace.roles.filter(({ threads }) => threads.some(({ who }) => who && who.tid === tid))));
  const inScope = trace.roles.filter(({ threads }) => threads.some((track) => track.inScope));
  const pending = [...named, ...largest(inScope, ({ sums }) => 1 + total(sums, WITH_WORK))];
  /** @type {Map<Role, Card>} */
  const cards = new Map();
  for (let top = 0; pending.length && cards.size < most;) {
    const [role] = pending.splice(0, 1);
    if (cards.has(role)) continue;
    const edges = shownEdges(role);
    cards.set(role, { role, edges, top });
    top += HEAD + ROW * edges.length + GAP;
    pending.unshift(...edges.flatMap(({ waker }) => waker || []));
  }
  return { cards, rest: new Set(pending.filter((role) => !cards.has(role))).size };
}

/**
 * @param {Timeline} timeline @param {string} what @param {string} key
 * @param {...import('./dom.js').Child} children
 */
function chooser(timeline, what, key, ...children) {
  const made = button(what, () => chooseFocus(timeline, key), ...children);
  made.dataset.focus = key;
  return made;
}

/** @param {Timeline} timeline @param {Edge} edge */
function rowFor(timeline, { key, role, name, term, waker, irq, ns }) {
  const ender = waker ? waker.name : irq;
  const row = chooser(timeline, '.wait', key, element(`i.swatch.${TERM_KEYS[term]}`),
    element('span.share', percent(ns / role.life)), element('span.what', name),
    ender && element('span.ender', `→ ${ender}`));
  row.title = `${duration(ns)} ${name}${ender ? `, waiting for ${ender}` : ''}`;
  return row;
}

/** @param {Timeline} timeline @param {Card} card */
function cardFor(timeline, { role, edges }) {
  const { key, name, sums, life, threads: [{ who }] } = role;
  const share = spellShare(total(sums, BUSY) / life, sums[UNKNOWN] / life);
  const head = chooser(timeline, '.role', key, element('b', name),
    element('span.note', share === 'unknown' ? share : `${share} on a CPU`), bar(sums));
  head.title = who && who.pid !== null ? `${name}\nin ${who.program}[${who.pid}]` : name;
  return element('div.card', head, ...edges.map((edge) => rowFor(timeline, edge)));
}

/** @param {string} tag @param {Record<string, string | number>} attributes */
function shape(tag, attributes) {
  const made = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  return made;
}

/**
 * The arrows to one role share a lane, and the shortest are innermost, so that few cross.
 * @param {Timeline} timeline @param {Map<Role, Card>} cards
 */
function arrowsFor(timeline, cards) {
  const arrows = [...cards.values()].flatMap(({ edges, top }) => edges.flatMap((edge, index) => {
    const target = edge.waker && cards.get(edge.waker);
    return target ? [{ edge, from: top + HEAD + ROW * (index + 0.5), to: target.top + HEAD / 2 }]
      : [];
  }));
  const longestFirst = largest(arrows, ({ from, to }) => Math.abs(from - to));
  const lanes = [...new Set(longestFirst.map(({ to }) => to))].reverse();
  const pitch = Math.min(LANE, FEW_ROLES * LANE / lanes.length);
  const picture = shape('svg', { 'width': lanes.length && 2 * TIP + pitch * lanes.length,
    'aria-hidden': 'true' });
  for (const { edge: { key, term, ns, role }, from, to } of longestFirst) {
    const x = 2 * TIP + pitch * lanes.indexOf(to);
    const bend = TIP * Math.sign(to - from);
    const arrow = shape('g', { 'class': TERM_KEYS[term], 'data-focus': key });
    arrow.append(
      shape('path', { 'stroke-width': 1 + 3 * ns / role.life, 'd': `M0 ${from}H${x - TIP}` +
        `Q${x} ${from} ${x} ${from + bend}V${to - bend}Q${x} ${to} ${x - TIP} ${to}H${TIP}` }),
      shape('polygon', { points: `0,${to} ${TIP + 1},${to - 5} ${TIP + 1},${to + 5}` }));
    arrow.addEventListener('click', () => chooseFocus(timeline, key));
    picture.append(arrow);
  }
  return picture;
}

/** @param {Timeline} timeline */
export function attachGraph(timeline) {
  const { store } = timeline;
  const { trace } = store;
  const mark = () => {
    for (const each of byId('graph').querySelectorAll('[data-focus]')) {
      const isChosen = each.getAttribute('data-focus') === store.now.focus;
      each.setAttribute('aria-pressed', String(isChosen));
    }
  };
  const notes = ["Shares are of a role's time. An arrow leads from a wait to whom it is for.",
    !trace.sees('wakeups') && 'This trace has no wake-ups, and so no arrows.',
    trace.isOverview && 'In an overview the wakers are sampled, so the shares are estimates.'];
  byId('graph').hidden = !trace.roles.length;
  store.watch(['toggled'], () => {
    const isWhole = store.isToggled('roles');
    const { cards, rest } = cardsOf(trace, isWhole ? MOST_ROLES : FEW_ROLES);
    fill(byId('graph'), element('h2', 'Who waits for whom'),
      element('div.picture',
        element('div.cards', ...[...cards.values()].map((card) => cardFor(timeline, card))),
        arrowsFor(timeline, cards)),
      (isWhole || rest > 0) && button('.more', () => store.toggle('roles'),
        isWhole ? 'Fewer roles' : `More roles (${count(rest)})`),
      element('p.note', notes.filter(Boolean).join(' ')));
    mark();
  });
  store.watch(['focus'], mark);
}
