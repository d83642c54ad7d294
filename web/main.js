/** Reads the page's data, and wires the parts together. */
import { attachChrome } from './chrome.js';
import { attachCursor } from './cursor.js';
import { readParts } from './decode.js';
import { byId, fill } from './dom.js';
import { attachFindings } from './findings.js';
import { attachGraph } from './graph.js';
import { attachKeys } from './keys.js';
import { attachMouse } from './mouse.js';
import { attachPanel } from './panel.js';
import { Store } from './store.js';
import { Timeline } from './timeline.js';
import { Trace } from './trace.js';

async function start() {
  const { description, columns } = await readParts();
  const store = new Store(new Trace(description, columns));
  const timeline = new Timeline(store);
  attachChrome(timeline);
  attachFindings(timeline);
  attachMouse(timeline);
  attachKeys(timeline);
  attachCursor(timeline);
  document.body.className = '';
  timeline.restoreScroll();
  // The sums of a long trace take a moment, for which the first picture need not wait.
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  performance.mark('drawn');
  attachGraph(timeline);
  attachPanel(timeline);
  performance.mark('whole');
}

start().catch((error) => {
  document.body.className = 'loading failed';
  fill(byId('status'), 'This page cannot be read. Either the file is damaged, or the browser is ' +
    `from before 2023. (${error})`);
});
