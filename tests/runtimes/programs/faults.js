// Faults of a Node.js program, and their healthy twins. Usage: node faults.js NAME MILLISECONDS
const { execFileSync, spawn } = require("child_process");
const crypto = require("crypto");
const { once } = require("events");
const fs = require("fs");
const http = require("http");
const { Worker, isMainThread, parentPort, workerData } = require("worker_threads");

const [name, duration] = isMainThread ? process.argv.slice(2) : workerData.words;
const end = Date.now() + Number(duration);
const running = () => Date.now() < end;

function crunch(rounds) {
  let sum = 0;
  for (let i = 0; i < rounds; i++) sum = (sum * 31 + i) % 1000003;
  return sum;
}

const starts = [];

function hire(count, job, shared) {
  const options = { workerData: { words: [name, duration], job, shared } };
  const workers = Array.from({ length: count }, () => new Worker(__filename, options));
  starts.push(...workers.map((worker) => once(worker, "online")));
  return workers;
}

// It answers until it is ended.
function serve(handle) {
  let count = 0;
  const server = http.createServer(async (request, response) => {
    await handle(++count);
    response.end("ok");
  });
  starts.push(once(server.listen(0, "127.0.0.1"), "listening"));
  return server;
}

function renderReport() {
  let sum = 0;
  for (let i = 0; i < 1.5e7; i++) sum = (sum * 31 + i) % 1000003;
  return sum;
}

function checkPassword() {
  return crypto.pbkdf2Sync("a secret", "salt", 400000, 32, "sha256");
}

function askHelper() {
  return execFileSync("sleep", ["0.02"]);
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

// The same under names that tell nothing, or that mislead.
class Ledger {
  constructor(cells) {
    this.cells = cells;
  }
  open() {
    while (Atomics.exchange(this.cells, 0, 1)) Atomics.wait(this.cells, 0, 1);
  }
  close() {
    Atomics.store(this.cells, 0, 0);
    Atomics.notify(this.cells, 0);
  }
}

function acquireJob(counter) {
  Atomics.wait(counter, 0, Atomics.load(counter, 0), 500);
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
  posts(cells) {
    for (const ledger = new Ledger(cells); running(); crunch(2e4)) ledger.open(), sleep(2), ledger.close();
  },
  // The same wait as a lock's, but for work.
  consumes(counter) {
    while (running()) acquireJob(counter), crunch(1e4);
  },
  produces(counter) {
    for (; running(); sleep(10)) Atomics.add(counter, 0, 1), Atomics.notify(counter, 0, 1);
    Atomics.notify(counter, 0);
  },
  quotes: () => parentPort.on("message", () => parentPort.postMessage(fetchQuote())),
};

const word = () => new Int32Array(new SharedArrayBuffer(4));
const programs = {
  hot: () =>
    setTimeout(() => {
      while (running()) crunch(1e6);
    }),
  slowHandler: () => serve((count) => count % 100 || renderReport()),
  syncCrypto: () => serve((count) => count % 100 || checkPassword()),
  syncChild: () => serve(askHelper),
  lockComputing: () => hire(4, "holdsComputing", word()),
  lockSleeping: () => hire(4, "holdsSleeping", word()),
  lockBrief: () => hire(4, "holdsBriefly", word()),
  lockUnnamed: () => hire(5, "posts", word()),
  idleConsumers(counter = word()) {
    hire(4, "consumes", counter), hire(1, "produces", counter);
  },
  // Each read of the pipe holds a thread of libuv's pool until a line comes.
  slowReads() {
    execFileSync("mkfifo", ["lines"]);
    const file = fs.openSync("lines", "r+");
    spawn("sh", ["-c", "while sleep 0.01 && [ -d /proc/$PPID ]; do echo; done >lines"], { stdio: "ignore" });
    return serve(() => new Promise((done) => fs.read(file, Buffer.alloc(1), done)));
  },
  threadPool: () =>
    serve(() => new Promise((done) => crypto.pbkdf2("a secret", "salt", 10000, 32, "sha256", done))),
  waitingWorkers: () => serve(pool(2, "quotes")),
  garbage() {
    const kept = new Array(10000);
    setTimeout(() => {
      for (let i = 0; running(); i++) buildIndex(kept, i);
    });
  },
};

async function main() {
  const server = programs[name]();
  await Promise.all(starts);
  fs.writeSync(1, `${server?.address?.().port ?? "ready"}\n`);
}

if (isMainThread) main();
else jobs[workerData.job](workerData.shared);
