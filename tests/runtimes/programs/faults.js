// Faults of a Node.js program, and their healthy twins. Usage: node faults.js NAME MILLISECONDS
const { execFileSync } = require("child_process");
const crypto = require("crypto");
const fs = require("fs");
const http = require("http");
const { Worker, isMainThread, parentPort, workerData } = require("worker_threads");

const [name, duration] = isMainThread ? process.argv.slice(2) : workerData.words;
const end = Date.now() + Number(duration);
const running = () => Date.now() < end;
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

function crunch(rounds) {
  let sum = 0;
  for (let i = 0; i < rounds; i++) sum = (sum * 31 + i) % 1000003;
  return sum;
}

function hire(count, job, shared) {
  const options = { workerData: { words: [name, duration], job, shared } };
  return Array.from({ length: count }, () => new Worker(__filename, options));
}

// It prints its port, and answers until it is ended.
function serve(handle) {
  let count = 0;
  const server = http.createServer(async (request, response) => {
    await handle(++count);
    response.end("ok");
  });
  server.listen(0, "127.0.0.1", () => console.log(server.address().port));
}

function renderReport() {
  let sum = 0;
  for (let i = 0; i < 6e6; i++) sum = (sum * 31 + i) % 1000003;
  return sum;
}

function checkPassword() {
  return crypto.pbkdf2Sync("a secret", "salt", 150000, 32, "sha256");
}

function askHelper() {
  return execFileSync("sleep", ["0.02"]);
}

function saveEntry() {
  const file = fs.openSync("journal", "w");
  fs.writeSync(file, Buffer.alloc(1 << 18));
  fs.fsyncSync(file);
  fs.closeSync(file);
}

function acquire(lock) {
  while (Atomics.compareExchange(lock, 0, 0, 1)) Atomics.wait(lock, 0, 1);
}

function release(lock) {
  Atomics.store(lock, 0, 0);
  Atomics.notify(lock, 0, 1);
}

function sleep(ms) {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
}

function updateAccount(lock, work) {
  acquire(lock);
  work();
  release(lock);
}

function pool(size, job) {
  const idle = hire(size, job);
  const waiting = [];
  return async function submit() {
    const worker = idle.pop() ?? (await new Promise((resolve) => waiting.push(resolve)));
    await new Promise((resolve) => worker.once("message", resolve).postMessage(0));
    waiting.length ? waiting.shift()(worker) : idle.push(worker);
  };
}

function resizeImage() {
  let sum = 0;
  for (let i = 0; i < 1e6; i++) sum = (sum * 31 + i) % 1000003;
  return sum;
}

function fetchQuote() {
  execFileSync("sleep", ["0.02"]);
}

function buildIndex(kept, i) {
  kept[i % kept.length] = Array.from({ length: 20 }, (_, j) => ({ key: `${i}-${j}`, links: [{ j }] }));
}

const jobs = {
  holdsComputing(lock) {
    while (running()) updateAccount(lock, () => crunch(3e5));
  },
  holdsSleeping(lock) {
    while (running()) updateAccount(lock, () => sleep(2));
  },
  holdsBriefly(lock) {
    while (running()) updateAccount(lock, () => crunch(100)), sleep(5);
  },
  // The same wait as a lock's, but for work.
  consumes(counter) {
    for (let seen = 0; running(); seen = Atomics.load(counter, 0)) {
      Atomics.wait(counter, 0, seen, 500);
      crunch(1e4);
    }
  },
  resizes: () => parentPort.on("message", () => parentPort.postMessage(resizeImage())),
  quotes: () => parentPort.on("message", () => parentPort.postMessage(fetchQuote())),
};

const word = () => new Int32Array(new SharedArrayBuffer(4));
const programs = {
  hot() {
    while (running()) crunch(1e6);
  },
  light: () => serve(() => crunch(1000)),
  slowHandler: () => serve((count) => count % 100 || renderReport()),
  syncCrypto: () => serve((count) => count % 100 || checkPassword()),
  syncChild: () => serve(askHelper),
  syncFile: () => serve(saveEntry),
  lockComputing: () => hire(4, "holdsComputing", word()),
  lockSleeping: () => hire(4, "holdsSleeping", word()),
  lockBrief: () => hire(4, "holdsBriefly", word()),
  async idleConsumers() {
    const counter = word();
    hire(4, "consumes", counter);
    for (; running(); await pause(10)) Atomics.add(counter, 0, 1), Atomics.notify(counter, 0, 1);
  },
  threadPool: () =>
    serve(() => new Promise((done) => crypto.pbkdf2("a secret", "salt", 10000, 32, "sha256", done))),
  busyWorker: () => serve(pool(1, "resizes")),
  waitingWorkers: () => serve(pool(2, "quotes")),
  garbage() {
    const kept = new Array(10000);
    for (let i = 0; running(); i++) buildIndex(kept, i);
  },
};

if (isMainThread) programs[name]();
else jobs[workerData.job](workerData.shared);
