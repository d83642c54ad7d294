/** A canvas with a time axis. Areas are set pixel by pixel, and lines and text go on top. */
import { TERMS } from './terms.js';

/** Room for the names; style.css has the same. */
export const GUTTER = 230;
const MARGIN = 10;
const STRIPE_PERIOD = 6;
/** Up to this width, a loop is faster than a call of fill(). */
const NARROW = 24;

export class Surface {
  /** @param {HTMLElement} canvas */
  constructor(canvas) {
    this.canvas = /** @type {HTMLCanvasElement} */ (canvas);
    this.pen = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext('2d'));
    this.buffer = document.createElement('canvas');
    this.image = new ImageData(1, 1);
    this.pixels = new Int32Array(1);
    /** Of the plot, which starts at x = 0. */
    this.width = 1;
    this.height = 1;
    /** @type {Span} */
    this.view = [0, 1];
  }

  /**
   * Starts a picture.
   * @param {number} width with the gutter @param {number} height @param {Span} view
   * @param {import('./palette.js').Palette} palette
   */
  begin(width, height, view, palette) {
    const { canvas, buffer, pen } = this;
    this.width = Math.max(1, width - GUTTER - MARGIN);
    this.height = Math.max(1, height);
    this.view = view;
    if (buffer.width !== this.width || buffer.height !== this.height) {
      [buffer.width, buffer.height] = [this.width, this.height];
      this.image = new ImageData(this.width, this.height);
      this.pixels = new Int32Array(this.image.data.buffer);
    }
    const [wide, high] = [width, height].map((size) => Math.round(size * devicePixelRatio));
    if (canvas.width !== wide || canvas.height !== high) {
      [canvas.width, canvas.height] = [wide, high];
      [canvas.style.width, canvas.style.height] = [`${width}px`, `${height}px`];
    }
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, GUTTER * devicePixelRatio, 0);
    pen.clearRect(-GUTTER, 0, width, height);
    pen.font = palette.font;
    pen.textBaseline = 'middle';
    pen.imageSmoothingEnabled = false;
    this.pixels.fill(palette.paperPixel);
  }

  /** Copies the pixels to the canvas. */
  show() {
    /** @type {CanvasRenderingContext2D} */ (this.buffer.getContext('2d'))
      .putImageData(this.image, 0, 0);
    this.pen.drawImage(this.buffer, 0, 0);
  }

  get nsPerPixel() { return (this.view[1] - this.view[0]) / this.width; }

  /** @param {number} time */
  xOf(time) { return (time - this.view[0]) / this.nsPerPixel; }

  /** @param {number} x */
  timeOf(x) { return this.view[0] + x * this.nsPerPixel; }

  /**
   * Where the pointer is on the plot.
   * @param {MouseEvent} event
   */
  locate(event) {
    const box = this.canvas.getBoundingClientRect();
    return { x: event.clientX - box.left - GUTTER, y: event.clientY - box.top };
  }

  /**
   * The pixel on the plot, or its nearest edge.
   * @param {number} time
   */
  pixelOf(time) { return Math.max(0, Math.min(this.width, Math.round(this.xOf(time)))); }

  /** @param {number[]} times @returns {Columns} */
  columnsAt(times) {
    const xs = new Int32Array(times.map((time) => this.pixelOf(time)));
    return { times: new Float64Array(times), xs };
  }

  /**
   * A column for each pixel, or in an overview for whole steps.
   * @param {Trace} trace
   */
  columns(trace) {
    const times = [];
    for (let x = 0; x <= this.width; x++) times.push(this.timeOf(x));
    if (!trace.isOverview) return this.columnsAt(times);
    const [start, end] = trace.around(this.view);
    return this.columnsAt([...new Set([start, ...times.map((time) => trace.snap(time)), end])]);
  }

  /**
   * @param {number} left @param {number} right @param {number} top @param {number} bottom
   * @param {number} fill @param {number} stripe
   */
  paint(left, right, top, bottom, fill, stripe = fill) {
    const { pixels, width } = this;
    const first = Math.max(0, top);
    const last = Math.min(bottom, this.height);
    if (right - left > NARROW) {
      for (let y = first; y < last; y++) pixels.fill(fill, y * width + left, y * width + right);
    } else {
      for (let x = left, end = last * width; x < right; x++) {
        for (let at = first * width + x; at < end; at += width) pixels[at] = fill;
      }
    }
    for (let y = first; y < last && stripe !== fill; y++) {
      for (let x = left; x < right; x++) {
        if ((x + y) % STRIPE_PERIOD < 2) pixels[y * width + x] = stripe;
      }
    }
  }

  /**
   * Shares a column's height out among the terms, from the bottom up.
   * @param {Columns} columns @param {number} column @param {Float64Array} sums
   * @param {number} top @param {number} height
   * @param {Int32Array} fills @param {Int32Array} stripes
   */
  stack({ xs }, column, sums, top, height, fills, stripes) {
    const row = column * TERMS;
    let whole = 0;
    for (let term = 0; term < TERMS; term++) whole += sums[row + term];
    for (let term = 0, below = 0, bottom = top + height; term < TERMS && bottom > top; term++) {
      if (!(sums[row + term] > 0)) continue;
      below += sums[row + term];
      const y = top + height - ((height * below / whole + 0.5) | 0);
      if (y < bottom) this.paint(xs[column], xs[column + 1], y, bottom, fills[term], stripes[term]);
      bottom = y;
    }
  }

  /**
   * @param {string} colour @param {number} x @param {number} y @param {number} width
   * @param {number} height @param {number} alpha
   */
  box(colour, x, y, width, height, alpha = 1) {
    this.pen.globalAlpha = alpha;
    this.pen.fillStyle = colour;
    this.pen.fillRect(x, y, width, height);
    this.pen.globalAlpha = 1;
  }

  /**
   * @param {string} colour @param {string} text @param {number} x @param {number} y
   * @param {CanvasTextAlign} align
   */
  write(colour, text, x, y, align = 'left') {
    this.pen.fillStyle = colour;
    this.pen.textAlign = align;
    this.pen.fillText(text, x, y);
  }
}
