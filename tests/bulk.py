"""Writes recordings of millions of events in a second, by repeating a pattern column by column."""

import collections

from recording import END, EVENTS, WINDOW, Recording, block, chunk, file_header, varint

STEP_NS = 200
FIELDS = ["cpu", "flags", "tid", "current", "value"]
WIDTH = 4  # every varint is padded to this, so that slices can place them
MOST_IN_CHUNK = 32768


def varints(value, start, count):
    """The `count` values from `start` on of a range, or that many of one number."""
    if isinstance(value, int):
        first, last = value, value
    else:
        first, last = value[start], value[start + count - 1]
    out = bytearray(WIDTH * count)
    for place in range(WIDTH):
        shift, more = 7 * place, 0x80 * (place < WIDTH - 1)
        if first == last:
            digits = bytes([first >> shift & 0x7F | more]) * count
        elif place == 0:
            digits = (bytes(range(0x80, 0x100)) * (count // 128 + 2))[first % 128 :][:count]
        else:
            digits = b"".join(
                bytes([high & 0x7F | more])
                * (min(last + 1, high + 1 << shift) - max(first, high << shift))
                for high in range(first >> shift, (last >> shift) + 1)
            )
        out[place::WIDTH] = digits
    return out


def interleaved(parts):
    out = bytearray(sum(map(len, parts)))
    for index, part in enumerate(parts):
        for place in range(WIDTH):
            out[index * WIDTH + place :: len(parts) * WIDTH] = part[place::WIDTH]
    return out


class Bulk:
    """The window opens at 0, and each event comes STEP_NS after the one before."""

    def __init__(self):
        self.now, self.chunks = 0, []
        self.repeat(1, (WINDOW, {}), step_ns=0)

    def repeat(self, count, *pattern, step_ns=STEP_NS):
        """`pattern` has (kind, fields). A field that is a range takes its next value each time."""
        for start in range(0, count, MOST_IN_CHUNK):
            times = min(MOST_IN_CHUNK, count - start)
            end = self.now + times * len(pattern) * step_ns
            payload = self.encode(pattern, start, times, step_ns)
            self.chunks.append(chunk(EVENTS, payload, len(self.chunks), self.now, end))
            self.now = end
        return self

    @staticmethod
    def encode(pattern, start, times, step_ns):
        names = [fields["name"] for _, fields in pattern if "name" in fields]
        kinds = collections.defaultdict(list)
        for kind, fields in pattern:
            number = names.index(fields["name"]) + 1 if "name" in fields else 0
            kinds[kind].append([step_ns >> 8, *(fields.get(key, 0) for key in FIELDS), number])
        out = [varint(len(names)), *(block(name.encode()) for name in names)]
        out.append(block(bytes(kind for kind, _ in pattern) * times))
        for kind, events in kinds.items():
            out += [bytes([kind, 0, 0]), block(bytes([step_ns & 0xFF]) * times * len(events))]
            for field, values in enumerate(zip(*events), 1):
                if any(values):
                    column = interleaved([varints(value, start, times) for value in values])
                    out += [bytes([kind, field, 0]), block(column)]
        return b"".join(out)

    def content(self):
        end = chunk(END, b"", len(self.chunks), self.now, self.now)
        return b"".join([file_header(), Recording().info_chunk(), *self.chunks, end])
