// Keeps four uploads going: the event loop parses each, and the thread pool compresses it.
const zlib = require("zlib");

const rows = Array.from({ length: 3000 }, (_, id) => ({ id, price: Math.sin(id) }));
const body = JSON.stringify(rows);
const start = performance.now();
let done = 0;

function upload() {
  if (performance.now() - start > 1300) return;
  zlib.gzip(JSON.stringify(JSON.parse(body)), (error) => {
    if (error) throw error;
    done++;
    upload();
  });
}

for (let client = 0; client < 4; client++) upload();
process.on("exit", () => {
  console.log(`${(1000 * done) / (performance.now() - start)} items a second`);
});
