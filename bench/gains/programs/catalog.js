// Builds pages of many small objects, each of which lives until the next is complete.
let page = [];
for (let turn = 0; turn < 400; turn++) {
  const next = [];
  for (let id = 0; id < 15000; id++) next.push({ id, tags: [id, turn], name: `item ${id}` });
  page = next;
}
console.log(page.length);
