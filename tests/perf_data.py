"""Writes perf.data files of machines and modes that the test machine cannot produce itself."""

import struct

import zstandard
from ftrace import BASE_NS
from support import MS

# As far from each other as a kernel numbers them.
SWITCH, WAKING, IRQ_ENTRY, IRQ_EXIT, RUNTIME = 300, 297, 200, 201, 309
IP, TID, TIME, READ, CALLCHAIN, ID, CPU, PERIOD, RAW = 1, 2, 4, 16, 32, 64, 128, 256, 1024
KERNEL, USER = 1, 2
CONTEXTS = {KERNEL: 2**64 - 128, USER: 2**64 - 512}
STATES = {"R": 0, "S": 1, "D": 2, "X": 16, "R+": 256}
# Linux 4.8 to 4.13 print the raw state word, in which the same bits mean other things.
RAW_STATES = {"R": 0, "S": 1, "D": 2, "X": 64, "R+": 4096}


def layout(fields):
    """(declaration, struct code) pairs as the lines of a format, and as one struct format."""
    lines, codes = [], ""
    for declaration, code in fields:
        offset, size = struct.calcsize("=" + codes), struct.calcsize("=" + code)
        lines.append(f"\tfield:{declaration};\toffset:{offset};\tsize:{size};\tsigned:1;\n")
        codes += code
    return "".join(lines[:4]) + "\n" + "".join(lines[4:]), codes


class PerfData:
    rings = 0  # CPUs that have ids of their own, and an index of those
    is_named = False  # it lists its events' names
    span = None  # the milliseconds of the first and the last sample, if the file is to tell them

    def __init__(
        self, order="<", long=8, pipe=False, zstd=None, attr=128, vendor=False, chains=False
    ):
        self.order, self.pipe, self.zstd, self.attr_size = order, pipe, zstd, attr
        self.long, self.states = long, RAW_STATES if vendor else STATES
        self.sample_type = IP | TID | TIME | ID | CPU | PERIOD | RAW | (READ | CALLCHAIN) * vendor
        self.sample_type |= CALLCHAIN * chains
        self.records, self.running, self.build_ids, self.priorities = [], {}, [], {}
        common = [("unsigned short common_type", "H"), ("unsigned char common_flags", "B")]
        common += [("unsigned char common_preempt_count", "B"), ("int common_pid", "i")]
        common += [("char vendor[12]", "12s")] * vendor
        self.extra = [b""] * vendor

        def task(prefix):
            return [(f"char {prefix}comm[16]", "16s"), (f"pid_t {prefix}pid", "i")] + [
                (f"int {prefix}prio", "i")
            ]

        state = [("long prev_state", "q" if long == 8 else "i")]
        self.formats = {
            SWITCH: ("sched_switch", task("prev_") + state + task("next_")),
            WAKING: ("sched_waking", task("") + [("int target_cpu", "i")]),
            IRQ_ENTRY: ("irq_handler_entry", [("int irq", "i"), ("__data_loc char[] name", "I")]),
            IRQ_EXIT: ("irq_handler_exit", [("int irq", "i"), ("int ret", "i")]),
            RUNTIME: ("sched_stat_runtime", [("u64 runtime", "Q")]),
        }
        self.layouts = {id: layout(common + fields) for id, (_, fields) in self.formats.items()}

    def pack(self, codes, *values):
        return struct.pack(self.order + codes, *values)

    def record(self, type, body, misc=0):
        body += bytes(-len(body) % 8)
        return self.pack("IHH", type, misc, 8 + len(body)) + body

    def ids(self, id):
        return [id + 1000 * cpu for cpu in range(self.rings or 1)]

    def id_index(self):
        ids = [entry for id in self.formats for entry in enumerate(self.ids(id))]
        body = self.pack("Q", len(ids))
        body += b"".join(self.pack("3Qq", own, cpu, cpu, -1) for cpu, own in ids)
        return self.record(69, body) if self.rings else b""

    def sample(self, ms, cpu, id, *values, tail=b"", chain=(0xA, 0xB)):
        tid = self.running.get(cpu, 0)
        raw = self.pack(self.layouts[id][1], id, 0, 0, tid, *self.extra, *values) + tail
        raw += bytes(-(len(raw) + 4) % 8)
        time, own_id = BASE_NS + round(ms * MS), self.ids(id)[cpu if self.rings else 0]
        body = self.pack("QiiQQIIQ", 0, tid - tid % 10, tid, time, own_id, cpu, 0, 1)
        if self.sample_type & READ:
            body += self.pack("QQ", 7, id)
        if self.sample_type & CALLCHAIN:
            body += self.pack(f"Q{len(chain)}Q", len(chain), *chain)
        self.records.append(self.record(9, body + self.pack("I", len(raw)) + raw))
        return self

    def switch(self, ms, cpu, prev, state, next, kernel=(), user=()):
        self.running[cpu] = prev
        old, new = [(f"task{t}".encode(), t, self.priorities.get(t, 120)) for t in (prev, next)]
        chain = [CONTEXTS[KERNEL], *kernel, CONTEXTS[USER], *user]
        self.sample(ms, cpu, SWITCH, *old, self.states[state], *new, chain=chain)
        self.running[cpu] = next
        return self

    def waking(self, ms, cpu, tid):
        return self.sample(ms, cpu, WAKING, f"task{tid}".encode(), tid, 120, cpu)

    def runtime(self, ms, cpu):
        return self.sample(ms, cpu, RUNTIME, 1)

    def irq(self, start, end, cpu):
        place = 5 << 16 | struct.calcsize("=" + self.layouts[IRQ_ENTRY][1])
        self.sample(start, cpu, IRQ_ENTRY, 24, place, tail=b"eth0\0")
        return self.sample(end, cpu, IRQ_EXIT, 24, 1)

    def lost(self, ms, cpu, count):
        body = self.pack("QQiiQQII", SWITCH, count, 0, 0, BASE_NS + ms * MS, SWITCH, cpu, 0)
        self.records.append(self.record(2, body))
        return self

    def side_band(self, ms, cpu, type, body, misc=USER):
        """Without a time, it is as perf makes one up for what was there before it."""
        place = (0, 0, 0) if ms is None else (BASE_NS + ms * MS, SWITCH, cpu)
        body += bytes(-len(body) % 8) + self.pack("iiQQII", 0, 0, *place, 0)
        self.records.append(self.record(type, body, misc))
        return self

    def mmap(self, ms, cpu, pid, start, path, offset=0, mode=USER, size=1 << 20):
        body = self.pack("iiQQQ", pid, pid, start, size, offset) + f"{path}\0".encode()
        return self.side_band(ms, cpu, 1, body, mode)

    def exec(self, ms, cpu, pid):
        return self.side_band(ms, cpu, 3, self.pack("ii", pid, pid) + b"new\0", USER | 1 << 13)

    def fork(self, ms, cpu, parent, pid, tid):
        return self.side_band(ms, cpu, 7, self.pack("iiiiQ", pid, parent, tid, parent, 0))

    def exit(self, ms, cpu, pid, tid):
        return self.side_band(ms, cpu, 4, self.pack("iiiiQ", pid, 1, tid, 1, 0))

    def build_id(self, path, id, mode=USER):
        body = self.pack("i20sB3x", -1, bytes.fromhex(id), len(id) // 2) + f"{path}\0".encode()
        self.build_ids.append(self.record(67, body, mode | 1 << 15))
        return self

    def end_round(self):
        self.records.append(self.record(68, b""))
        return self

    def format(self, id):
        mark, dead = self.states["R+"], self.states["X"]
        bits = f"REC->prev_state & {mark - 1}"
        prints = '"irq"'
        if id == SWITCH:
            prints = (
                '"prev_comm=%s prev_pid=%d prev_prio=%d prev_state=%s%s ==> next_comm=%s'
                ' next_pid=%d next_prio=%d", REC->prev_comm, REC->prev_pid, REC->prev_prio,'
                f' {bits} ? __print_flags({bits}, "|", {{ 1, "S" }}, {{ 2, "D" }},'
                f' {{ {dead}, "X" }}) : "R", REC->prev_state & {mark} ? "+" : "",'
                " REC->next_comm, REC->next_pid, REC->next_prio"
            )
        text = f"name: {self.formats[id][0]}\nID: {id}\nformat:\n{self.layouts[id][0]}"
        return f"{text}\nprint fmt: {prints}\n".encode()

    def tracing_data(self):
        data = b"\x17\x08Dtracing0.6\0" + self.pack("BBI", self.order == ">", self.long, 4096)
        data += b"header_page\0" + bytes(8) + b"header_event\0" + bytes(8) + self.pack("II", 0, 1)
        data += b"sched\0" + self.pack("I", len(self.formats))
        for id in self.formats:
            data += self.pack("Q", len(self.format(id))) + self.format(id)
        return data + bytes(16 + -len(data) % 8)

    def attribute(self, id):
        sample_id_all = 1 << (18 if self.order == "<" else 45)
        fields = self.pack("IIQQQQQ", 2, self.attr_size, id, 1, self.sample_type, 4, sample_id_all)
        return fields.ljust(self.attr_size, b"\0")

    def data(self):
        data = b"".join(self.records)
        if not self.zstd:
            return data
        # Pieces of an odd size, so that records span them.
        stream, out = zstandard.ZstdCompressor().compressobj(), b""
        for start in range(0, len(data), 333):
            piece = stream.compress(data[start : start + 333])
            piece += stream.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK)
            if self.zstd == 83:
                out += self.record(83, self.pack("Q", len(piece)) + piece)
            else:
                out += self.pack("IHH", 81, 0, 8 + len(piece)) + piece
        return out

    def content(self, flags=0):
        magic, tracing = self.pack("Q", 0x32454C4946524550), self.tracing_data()
        data = self.id_index() + self.data()
        id_lists = [b"".join(self.pack("Q", own) for own in self.ids(id)) for id in self.formats]
        host = self.pack("I", 8) + b"board\0\0\0"
        build_ids = b"".join(self.build_ids)
        if self.pipe:
            out = magic + self.pack("Q", 16) + self.record(80, self.pack("Q", 3) + host)
            for id, ids in zip(self.formats, id_lists):
                out += self.record(64, self.attribute(id) + ids)
            out += self.record(66, self.pack("I", len(tracing))) + tracing
            return out + build_ids + data

        ids, each = b"".join(id_lists), len(id_lists[0])
        attributes = b"".join(
            self.attribute(id) + self.pack("QQ", 104 + each * n, each)
            for n, id in enumerate(self.formats)
        )
        features = {1: tracing, 2: build_ids, 3: host}
        if self.is_named:
            features[12] = self.pack("II", len(self.formats), 0)
            for name, _ in self.formats.values():
                features[12] += self.pack("II64s", 0, 64, f"sched:{name}".encode())
        if self.span:
            features[21] = self.pack("QQ", *(BASE_NS + round(ms * MS) for ms in self.span))
        flags += sum(1 << bit for bit in features)
        start = 104 + len(ids) + len(attributes)
        sections = [104 + len(ids), len(attributes), start, len(data), 0, 0]
        header = magic + self.pack("8Q", 104, self.attr_size + 16, *sections)
        header += self.pack("Q" if self.long == 8 else "I", flags).ljust(32, b"\0")
        end, table = start + len(data) + 16 * len(features), b""
        for feature in features.values():
            table += self.pack("QQ", end, len(feature))
            end += len(feature)
        return header + ids + attributes + data + table + b"".join(features.values())

    def killed(self):
        """What perf has written until it comes back to the header."""
        content = self.content()
        start, size = struct.unpack_from(self.order + "QQ", content, 40)
        return content[:48] + bytes(8) + content[56 : start + size]
