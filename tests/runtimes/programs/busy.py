"""A fixed amount of work, in functions of unequal cost. It prints the seconds that it took."""

import json
import sys
import time


class Order:
    def __init__(self, number: int) -> None:
        self.lines = [{"item": item, "price": number % 97 + item} for item in range(40)]

    def total(self) -> int:
        total = 0
        for line in self.lines * 12:
            total += line["price"]
        return total


def checksum(text: str) -> int:
    total = 0
    for character in text:
        total = (total * 31 + ord(character)) % 65521
    return total


def serve(number: int) -> int:
    order = Order(number)
    return order.total() + checksum(json.dumps(order.lines))


start = time.perf_counter()
for request in range(int(sys.argv[1]) if len(sys.argv) > 1 else 14000):
    serve(request)
print(time.perf_counter() - start)
