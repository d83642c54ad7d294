/** The colours of style.css, for the canvas: as text, and as pixels. */
import { TERM_KEYS, UNKNOWN } from './terms.js';

/** Neighbours on a CPU get different ones. */
const SHADES = 5;

/** @param {string} colour as #rrggbb */
function pixelOf(colour) {
  const bytes = [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
  return new Int32Array(Uint8Array.of(...bytes, 255).buffer)[0];
}

export function readPalette() {
  const style = getComputedStyle(document.documentElement);
  const colour = (/** @type {string} */ key) => style.getPropertyValue(`--${key}`).trim();
  const byTerm = (/** @type {string} */ variant) => Int32Array.from(TERM_KEYS,
    (key) => pixelOf(colour(`${key}-${variant}`) || colour(key)));
  return {
    font: `11px ${colour('sans')}`,
    paper: colour('paper'), ink: colour('ink'), muted: colour('muted'), rule: colour('rule'),
    band: colour('band'), accent: colour('accent'), running: colour('running'),
    queued: colour('queued'), steal: colour('steal'), critical: colour('critical'),
    /** For text on each term. */
    inks: TERM_KEYS.map((key) => colour(`${key}-ink`) || colour('muted')),
    paperPixel: pixelOf(colour('paper')), accentPixel: pixelOf(colour('accent')),
    fills: byTerm('fill'),
    /** Where it differs from the fill, the term is striped. */
    stripes: byTerm('stripe'),
    loads: byTerm('load'),
    loadStripes: byTerm('load').map((fill, term) =>
      (term === UNKNOWN ? pixelOf(colour('unknown-stripe')) : fill)),
    shades: Array.from({ length: SHADES }, (_, index) => pixelOf(colour(`shade-${index}`))),
  };
}

/** @typedef {ReturnType<typeof readPalette>} Palette */
