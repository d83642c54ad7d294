// A fixed amount of ordinary work. It prints the seconds that it took.
const CUSTOMERS = Array.from({ length: 1000 }, (_, i) => `c${i}`);

// Its strings are made beforehand: node --cpu-prof counts a builtin that has no frame, such as the
// one that joins two, for the caller's caller.
function makeOrders(count) {
  const orders = [];
  for (let i = 0; i < count; i++)
    orders.push({ id: i, customer: CUSTOMERS[(i * 7919) % 1000], cents: (i * 31) % 977 });
  return orders;
}

function totalsByCustomer(orders) {
  const totals = new Map();
  for (const { customer, cents } of orders) totals.set(customer, (totals.get(customer) ?? 0) + cents);
  return totals;
}

function rank(totals) {
  return [...totals].sort((a, b) => b[1] - a[1]);
}

function checksum(orders) {
  let sum = 0;
  for (let round = 0; round < 10; round++)
    for (const order of orders) sum = (sum * 33 + order.cents) % 1000003;
  return sum;
}

const start = performance.now();
for (let batch = 0; batch < Number(process.argv[2] ?? 1200); batch++) {
  const orders = makeOrders(10000);
  if (rank(totalsByCustomer(orders)).length + checksum(orders) < 0) throw new Error("impossible");
}
console.log(((performance.now() - start) / 1000).toFixed(3));
