// A web service on a free port of 127.0.0.1, which it prints. Each path is a way to do its work.
"use strict";

const { execFileSync } = require("child_process");
const crypto = require("crypto");
const fs = require("fs");
const http = require("http");

/** @param {number} count @returns {string} */
function render(count) {
  return JSON.stringify(Array.from({ length: count }, (_, id) => ({ id, name: `item ${id}` })));
}

/** @type {Record<string, (response: http.ServerResponse) => void>} */
const handlers = {
  "/light": (response) => fs.stat(__filename, () => response.end(render(50))),
  "/heavy": (response) => response.end(String(render(20000).length)),
  "/child": (response) => response.end(execFileSync("sleep", ["0.05"])),
  "/pool": (response) => crypto.pbkdf2("word", "salt", 50000, 32, "sha256", () => response.end()),
};

const server = http.createServer((request, response) => handlers[request.url](response));
server.listen(0, "127.0.0.1", () => console.log(server.address().port));
