// A server whose handler computes and then waits 4 ms, and a process with four clients of it.
// Usage: handler.js sync|async
const { fork } = require("child_process");
const { pbkdf2Sync } = require("crypto");
const net = require("net");

const SOCKET = "handler.socket";
const WAIT_MS = 4;
const RUN_MS = 1300;
const mode = process.argv[2];
const cell = new Int32Array(new SharedArrayBuffer(4));

function handle(socket) {
    pbkdf2Sync("password", "salt", 1500, 32, "sha512");
    if (mode === "sync") {
        Atomics.wait(cell, 0, 0, WAIT_MS);
        socket.write("a");
    } else {
        setTimeout(() => socket.write("a"), WAIT_MS);
    }
}

function serve() {
    const server = net.createServer((socket) => socket.on("data", () => handle(socket)));
    server.listen(SOCKET, () => fork(__filename, ["clients"]).on("exit", () => server.close()));
}

function load() {
    const start = performance.now();
    let done = 0;
    for (let client = 0; client < 4; client++) {
        const socket = net.connect(SOCKET, () => socket.write("q"));
        socket.on("data", () => {
            done++;
            if (performance.now() - start < RUN_MS) socket.write("q");
            else socket.end();
        });
    }
    process.on("exit", () => {
        console.log(`${(done * 1000) / (performance.now() - start)} items a second`);
    });
}

if (mode === "clients") load();
else serve();
