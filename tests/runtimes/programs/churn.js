// Known calls, while their code is compiled, given up, moved and collected all the time.
// Usage: node --expose-gc churn.js MILLISECONDS
const { readFileSync } = require("fs");
const { compileFunction } = require("vm");

function program() {
  function square(x) {
    return x * x;
  }
  function cube(x) {
    return x * x * x;
  }
  function width(shape) {
    return shape.width;
  }
  function area(shapes) {
    let sum = 0;
    for (let i = 0; i < shapes.length; i++) sum += square(width(shapes[i]));
    return sum;
  }
  function volume(shapes) {
    return shapes.reduce(function addCube(sum, shape) {
      return sum + cube(shape.width);
    }, 0);
  }
  function adder(n) {
    return function add(x) {
      return [x + n, `${x}`];
    };
  }
  function scaler(n) {
    return function scale(x) {
      return [x * n, { x }];
    };
  }
  function shift(count) {
    for (let i = 0; i < count; i++) kept[i % 64] = adder(i)(i);
  }
  function stretch(count) {
    for (let i = 0; i < count; i++) kept[i % 64] = scaler(i)(i);
  }
  function descend(depth) {
    return depth ? descend(depth - 1) + descend(depth >> 1) : square(2);
  }
  function match(text) {
    return /(\d+)-(\w+)$/.test(text);
  }
  class Shape {
    constructor(round, i) {
      this[`extra${round >> 4}`] = true;
      this.width = round % 32 < 16 ? i : i + 0.5;
    }
  }
  const kept = [];
  return function work(round) {
    const shapes = [];
    for (let i = 0; i < 200; i++) shapes.push(new Shape(round, i));
    for (let i = 0; i < 20; i++) area(shapes), volume(shapes), match(`${"12-".repeat(40)}x`);
    shift(1500), stretch(1500), descend(40);
  };
}

// Each copy is compiled afresh, with its functions on the same lines as here.
const source = readFileSync(__filename, "utf8").split("\n// Each copy")[0].replace(/^const.*/gm, "");
const end = Date.now() + Number(process.argv[2]);
for (let copy = 0; Date.now() < end; copy++) {
  const work = compileFunction(`${source} return program(); // ${copy}`, [], { filename: __filename })();
  for (let round = 0; round < 100; round++) work(round);
  gc();
}
