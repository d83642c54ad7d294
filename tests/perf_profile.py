"""Writes the perf.data of a profile: samples, throttles, losses and switch records."""

from ftrace import BASE_NS
from perf_data import CALLCHAIN, CONTEXTS, CPU, ID, IP, PERIOD, READ, TID, TIME, USER, PerfData
from support import MS

CYCLES, MISSES, CLOCK, DUMMY = (0, 0), (0, 3), (1, 0), (1, 9)
OUT = 1 << 13
USER_STATE = 3 << 12
TIMES_AND_ID = 7
X86_BP_SP_IP = 7 << 6


class Profile(PerfData):
    """Event ids count from 1. The methods take milliseconds."""

    def __init__(self, *events, hz=None, period=None, user_only=False, command=(), **options):
        super().__init__(pipe=True, **options)
        self.register_mask = X86_BP_SP_IP
        self.events, self.command = events or [CYCLES], command
        self.interval, self.bits = hz or period, [18] + [10] * bool(hz) + [5] * user_only
        self.sample_type = IP | TID | TIME | ID | CPU | PERIOD

    def place(self, ms, tid, cpu, event=1):
        return self.pack("iiQQII", tid, tid, BASE_NS + round(ms * MS), event, cpu, 0)

    def add(self, type, body, misc=0):
        self.records.append(self.record(type, body, misc))
        return self

    def samples(self, start, end, count, tid=10, cpu=0, event=1, period=10**6):
        for n in range(count):
            place = self.place(start + (end - start) * (n + 0.5) / count, tid, cpu, event)
            self.add(9, bytes(8) + place + self.pack("Q", period))
        return self

    def samples_at(self, places):
        """One in each millisecond, in user space."""
        for ms, place in enumerate(places, 1):
            self.add(9, self.pack("Q", place) + self.place(ms, 10, 0) + self.pack("Q", MS), USER)
        return self

    def deep_samples(self, start, end, count):
        """With a counter, a call chain and a copy of the stack. They mix with no others."""
        self.sample_type |= READ | CALLCHAIN | USER_STATE
        self.add(80, self.pack("QI8s", 6, 8, b"x86_64"))
        for n in range(count):
            body = self.pack("Q", 0x1010) + self.place(start + (end - start) * n / count, 10, 0)
            body += self.pack("5Q", MS, n * MS, n * MS, n * MS, 1)
            body += self.pack("3Q", 2, CONTEXTS[USER], 0x1010)
            body += self.pack("4Q", 2, 0x7000, 0x7000, 0x1010)
            self.add(9, body + self.pack("4Q", 16, 0, 0x1020, 16), USER)
        return self

    def mapping(self, ms, start, path):
        body = self.pack("iiQQQ24xII64s", 10, 10, start, 1 << 20, 0, 5, 0, path.encode())
        return self.add(10, body + self.place(ms, 10, 0), USER)

    def runs(self, start, end, tid=10, cpu=0):
        return self.add(14, self.place(start, tid, cpu)).add(14, self.place(end, tid, cpu), OUT)

    def cpu_switch(self, ms, prev, next, cpu=0):
        self.add(15, self.pack("ii", next, next) + self.place(ms, prev, cpu), OUT)
        return self.add(15, self.pack("ii", prev, prev) + self.place(ms, next, cpu))

    def throttle(self, start, end, tid=10, cpu=0):
        for type, ms in (5, start), (6, end):
            body = self.pack("QQQ", BASE_NS + round(ms * MS), 1, 100 + cpu)
            self.add(type, body + self.place(ms, tid, cpu))
        return self

    def loses(self, ms, count):
        return self.add(2, self.pack("QQ", 1, count) + self.place(ms, 10, 0))

    def maps(self, ms):
        return self.add(1, self.pack("iiQQQ8s", 10, 10, 0, 1, 0, b"a") + self.place(ms, 10, 0))

    def content(self):
        out = self.pack("QQ", 0x32454C4946524550, 16)
        flags = sum(1 << (bit if self.order == "<" else 63 - bit) for bit in self.bits)
        for id, (type, config) in enumerate(self.events, 1):
            fields = type, 128, config, self.interval, self.sample_type, TIMES_AND_ID, flags
            attribute = self.pack("IIQQQQQ32xQ", *fields, self.register_mask)
            out += self.record(64, attribute.ljust(128, b"\0") + self.pack("Q", id))
        words = b"".join(self.pack("I64s", 64, word.encode()) for word in self.command)
        return out + self.record(80, self.pack("QI", 11, len(self.command)) + words) + self.data()
