"""The recording format, written from cpuwhy-trace(5) and sharing no code with the product."""

import collections
import struct
import zlib

import zstandard

INFO, EVENTS, CHECKPOINT, END, STATE, INDEX = range(1, 7)
(WINDOW, SWITCH, WAKING, WAKEUP, WAKEUP_NEW, MIGRATE, FORK, EXEC, NAME, IRQ_ENTRY) = range(1, 11)
(IRQ_EXIT, RUNNING, GAP, RESUME, SNAPSHOT_BEGIN, THREAD, SNAPSHOT_END, COUNTER) = range(11, 19)
CGROUP, PIDNS, PROGRAM, EXIT = range(19, 23)
SITE, OBJECT, STACK, THROTTLE, AFFINITY, PRIORITY, WORK, MARK = range(23, 31)
SLEEP, LIMIT, LISTEN, TIMER, RUNTIME, SAVED, SAVED_STACK, GOROUTINES = range(31, 39)
IN_HARDIRQ, IN_SOFTIRQ = 1, 2
LIMIT_CPU, LIMIT_MEMORY = 0, 1
RUNNABLE, SLEEPING, UNINTERRUPTIBLE, IOWAIT, DEAD = 0, 1, 2, 3, 6
HAS_EXECED = 0x40
GAP_OVERFLOW, GAP_OFFLINE = 1, 3
USER, SYSTEM, IRQ, SOFTIRQ, IDLE, WAIT, STEAL, FREQUENCY, THREAD_SYSTEM, THREAD_CPU = range(10)
ALL_SEEN = ["wakeups", "hardirq", "softirq", "pids", "procstat", "steal", "cgroups", "pidns"]

HEADER = struct.Struct("<4sBBBxIIIqqI")
Event = collections.namedtuple(
    "Event", "time kind cpu flags tid current value name", defaults=[0, 0, 0, 0, 0, None]
)
Chunk = collections.namedtuple("Chunk", "offset size kind start end payload")


def sealed(data):
    return data + struct.pack("<I", zlib.crc32(data))


def file_header(version=1):
    return sealed(b"\x89CPUWHY\n" + struct.pack("<I", version))


def chunk(kind, payload, sequence=0, start=0, end=0, encoding=1):
    size = len(payload)
    fields = (b"\xc7WHY", kind, encoding, 0, sequence, size, size, start, end, zlib.crc32(payload))
    return sealed(HEADER.pack(*fields)) + payload


def varint(value):
    out = bytearray()
    while value >= 0x80:
        out.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes(out) + bytes([value])


def block(data):
    return varint(len(data)) + bytes(data)


def encode(events, start):
    strings, columns = {}, collections.defaultdict(bytearray)
    for event in events:
        step, start = event.time - start, event.time
        name = strings.setdefault(event.name, len(strings) + 1) if event.name else 0
        columns[event.kind, 0].append(step & 0xFF)
        for field, value in enumerate([step >> 8, *event[2:7], name], 1):
            columns[event.kind, field] += varint(value)
    out = varint(len(strings))
    out += b"".join(block(name.encode(errors="surrogateescape")) for name in strings)
    out += block(bytes(event.kind for event in events))
    return out + b"".join(bytes([*label, 0]) + block(data) for label, data in columns.items())


class Recording:
    """Events may be added in any order; those of one time keep theirs."""

    def __init__(self, sees=ALL_SEEN, **info):
        self.info = {"backend": "bpf", "strict": 1, "tick_ns": 4_000_000, **info}
        self.sees = sees
        self.events = []
        self.end = 0

    def add(self, time, kind, **fields):
        self.events.append(Event(time, kind, **fields))
        self.end = max(self.end, time)
        return self

    def snapshot(self, time, running, threads):
        """`running` is a tid for each CPU; `threads` has (tid, pid, name, state, cpu)."""
        self.add(time, SNAPSHOT_BEGIN)
        for cpu, tid in running.items():
            self.add(time, RUNNING, cpu=cpu, tid=tid)
        for tid, pid, name, state, cpu in threads:
            self.add(time, THREAD, tid=tid, value=pid, name=name, flags=state, cpu=cpu)
        return self.add(time, SNAPSHOT_END)

    def switch(self, time, cpu, prev, state, next):
        return self.add(time, SWITCH, cpu=cpu, current=prev, flags=state, tid=next)

    def owner(self, time, tid, owner=0, untimed=False, slept=0):
        """It holds if `tid` has been asleep for `slept` ns by then."""
        return self.add(time, SLEEP, tid=tid, current=owner, flags=int(untimed), value=slept)

    def timer(self, time, cpu, tid, due, slack=0, context=IN_HARDIRQ, stack=None):
        """It follows the waking of `tid`."""
        fields = {"flags": context, "value": time // 1000 - due // 1000, "current": slack}
        return self.add(time, TIMER, cpu=cpu, tid=tid, name=stack, **fields)

    def limit(self, time, tid, kind, cgroup, value):
        return self.add(time, LIMIT, tid=tid, flags=kind, name=cgroup, value=value)

    def listen(self, time, tid, backlog=0):
        return self.add(time, LISTEN, tid=tid, flags=1, value=backlog)

    def procstat(self, time, cpu, user, idle, irq=0, steal=0):
        for counter, value in enumerate([user, 0, irq, 0, idle, 0, steal]):
            self.add(time, COUNTER, cpu=cpu, flags=counter, value=value)

    def info_chunk(self):
        entries = [*self.info.items(), *(("sees", sight) for sight in self.sees)]
        return chunk(INFO, b"".join(f"{key}={value}\0".encode() for key, value in entries))

    def content(self, extra=b""):
        events = sorted(self.events, key=lambda event: (event.time, event.kind == COUNTER))
        start = events[0].time
        body = chunk(EVENTS, encode(events, start), 0, start, self.end)
        end = chunk(END, b"", 1, self.end, self.end)
        return file_header() + self.info_chunk() + extra + body + end


def chunks(data):
    assert data[:16] == file_header()
    offset = 16
    while offset < len(data):
        header = data[offset : offset + HEADER.size]
        marker, kind, _, zstd, _, size, raw, start, end, checksum = HEADER.unpack(header)
        assert marker == b"\xc7WHY" and data[offset : offset + 44] == sealed(header)
        payload = data[offset + 44 : offset + 44 + size]
        assert zlib.crc32(payload) == checksum
        if zstd and raw:
            payload = zstandard.ZstdDecompressor().decompress(payload, raw)
        yield Chunk(offset, 44 + size, kind, start, end, payload)
        offset += 44 + size


class Cursor:
    def __init__(self, data, predictor=0):
        self.data, self.at, self.predictor = data, 0, predictor
        self.previous = collections.defaultdict(int)

    def take(self, size):
        self.at += size
        return self.data[self.at - size : self.at]

    def varint(self):
        value = shift = 0
        while True:
            (byte,) = self.take(1)
            value |= (byte & 0x7F) << shift
            shift += 7
            if byte < 0x80:
                return value

    def block(self):
        return self.take(self.varint())

    def predicted(self, cpu, running):
        value = self.varint()
        if self.predictor:
            base = (self.previous if self.predictor == 1 else running)[cpu]
            value = self.previous[cpu] = base + (value >> 1 ^ -(value & 1))
        return value


def decode(chunk):
    cursor = Cursor(chunk.payload)
    strings = [cursor.block().decode(errors="surrogateescape") for _ in range(cursor.varint())]
    kinds, columns = cursor.block(), {}
    while cursor.at < len(cursor.data):
        kind, field, predictor = cursor.take(3)
        columns[kind, field] = Cursor(cursor.block(), predictor)

    time, running = chunk.start, collections.defaultdict(int)
    for kind in kinds:
        values = [columns[kind, 0].take(1)[0] if (kind, 0) in columns else 0]
        for field in range(1, 8):
            cpu = values[2] if field > 2 else 0
            values.append(
                columns[kind, field].predicted(cpu, running) if (kind, field) in columns else 0
            )
        time += values[1] << 8 | values[0]
        event = Event(time, kind, *values[2:7], [None, *strings][values[7]])
        if kind == SWITCH:
            running[event.cpu] = event.tid
        yield event


def index(data):
    """The time and the offset of each state, found from the end of the file."""
    (offset,) = struct.unpack("<Q", data[-8:])
    (found,) = (chunk for chunk in chunks(data) if chunk.offset == offset)
    assert found.kind == INDEX
    return list(struct.iter_unpack("<qQ", found.payload))


def due(timer):
    return (timer.time // 1000 - timer.value) * 1000


def events(path):
    return [e for c in chunks(path.read_bytes()) if c.kind == EVENTS for e in decode(c)]
