"""Writes an ftrace.Text as version 6 of trace.dat, by trace-cmd.dat.v6(5)."""

import struct
import subprocess

from perf_data import layout
from tracepoints import STATES, Loss, events, examples

PAGE = 4096
TIME_EXTEND, MISSED, MISSED_COUNT = 30, 1 << 31, 1 << 30
OPTION_DATE, OPTION_CPUSTAT, OPTION_BUFFER, OPTION_TRACECLOCK, OPTION_UNAME = 1, 2, 3, 4, 5
OPTION_OFFSET, OPTION_TSC2NSEC = 7, 14
COMMON = [("unsigned short common_type", "H"), ("unsigned char common_flags", "B")]
COMMON += [("unsigned char common_preempt_count", "B"), ("int common_pid", "i")]


class TraceDat:
    def __init__(self, text, order="<", long=8, release="6.1.0", letters=STATES, clock="local"):
        self.order, self.long, self.letters = order, long, letters
        self.release, self.clock = release, clock
        self.options = {}  # further ones, by id
        self.instance = None  # a name puts the events in that buffer, and none in the top one
        self.long_code = "Q" if long == 8 else "I"
        self.items = list(events(text))
        self.layouts = {
            name: layout(COMMON + [self.declare(*field) for field in fields.items()])
            for name, fields in examples(self.items).items()
        }
        self.ids = {name: 300 + n for n, name in enumerate(self.layouts)}

    def pack(self, codes, *values):
        return struct.pack(self.order + codes, *values)

    def sized(self, code, text):
        return self.pack(code, len(text)) + text.encode()

    def declare(self, key, value):
        if isinstance(value, str):
            return f"char {key}[16]", "16s"
        return (f"long {key}", self.long_code) if key == "prev_state" else (f"int {key}", "i")

    def format(self, name):
        prints = '"event"'
        if name == "sched_switch":
            mark = self.letters["R+"]
            bits = f"REC->prev_state & {mark - 1}"
            flags = [f'{{ {bit}, "{s}" }}' for s, bit in self.letters.items() if 0 < bit < mark]
            prints = (
                '"prev_comm=%s prev_pid=%d prev_prio=%d prev_state=%s%s ==> next_comm=%s'
                ' next_pid=%d next_prio=%d", REC->prev_comm, REC->prev_pid, REC->prev_prio,'
                f' {bits} ? __print_flags({bits}, "|", {", ".join(flags)}) : "R",'
                f' REC->prev_state & {mark} ? "+" : "",'
                " REC->next_comm, REC->next_pid, REC->next_prio"
            )
        lines = self.layouts[name][0]
        return f"name: {name}\nID: {self.ids[name]}\nformat:\n{lines}\nprint fmt: {prints}\n"

    def word(self, type_len, delta):
        return self.pack(
            "I", type_len << 27 | delta if self.order == ">" else delta << 5 | type_len
        )

    def record(self, event, delta):
        values = [v.encode() if isinstance(v, str) else v for v in event.fields.values()]
        id, codes = self.ids[event.name], self.layouts[event.name][1]
        body = self.pack(codes, id, 0, 0, event.owner, *values)
        extend = b""
        if delta >> 27:
            extend, delta = self.word(TIME_EXTEND, delta % 2**27) + self.pack("I", delta >> 27), 0
        return extend + self.word(len(body) // 4, delta) + body

    def pages(self, cpu):
        pages, lost, before = [], 0, 0
        for item in (item for item in self.items if item.cpu == cpu):
            if isinstance(item, Loss):
                lost = item.count
                continue
            if lost or not pages or len(pages[-1][2]) > PAGE - 128:
                pages.append([item.ns, lost, b""])
                lost, before = 0, item.ns
            pages[-1][2] += self.record(item, item.ns - before)
            before = item.ns
        return b"".join(self.page(*page) for page in pages)

    def page(self, ns, lost, data):
        commit = len(data) | (MISSED | MISSED_COUNT if lost else 0)
        page = self.pack("Q" + self.long_code, ns, commit) + data + self.pack(self.long_code, lost)
        return page.ljust(PAGE, b"\0")

    def content(self):
        start = 8 + self.long
        page = "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
        page += f"\tfield: local_t commit;\toffset:8;\tsize:{self.long};\tsigned:1;\n"
        page += "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
        page += f"\tfield: char data;\toffset:{start};\tsize:{PAGE - start};\tsigned:1;\n"
        out = b"\x17\x08Dtracing6\0" + self.pack("BBI", self.order == ">", self.long, PAGE)
        out += b"header_page\0" + self.sized("Q", page) + b"header_event\0" + self.sized("Q", "#\n")
        out += self.pack("II", 0, 1) + b"sched\0" + self.pack("I", len(self.layouts))
        out += b"".join(self.sized("Q", self.format(name)) for name in self.layouts)
        count = max(item.cpu for item in self.items) + 1
        out += self.pack("IIQI", 0, 0, 0, count) + b"options  \0"
        out += self.pack("H", OPTION_UNAME) + self.sized("I", f"Linux board {self.release} m68k\0")
        out += b"".join(self.pack("HI", id, len(body)) + body for id, body in self.options.items())
        end = self.pack("HIH", OPTION_TRACECLOCK, 0, 0)
        if not self.instance:
            return self.with_buffer(out + end, count, self.pages)
        name = self.instance.encode() + b"\0"
        out += self.pack("HI", OPTION_BUFFER, 8 + len(name))
        size = len(self.with_buffer(out + bytes(8) + name + end, count, lambda cpu: b""))
        out = self.with_buffer(out + self.pack("Q", size) + name + end, count, lambda cpu: b"")
        return self.with_buffer(out, count, self.pages)

    def with_buffer(self, out, count, pages_of):
        out += b"flyrecord\0"
        clocks, data = self.sized("Q", f"[{self.clock}] global\n"), b""
        first = -(-(len(out) + 16 * count + len(clocks)) // PAGE) * PAGE
        for cpu in range(count):
            pages = pages_of(cpu)
            out += self.pack("QQ", first + len(data), len(pages))
            data += pages
        return (out + clocks).ljust(first, b"\0") + data


def trace_dat_as_version_7(path, compression="zstd"):
    words = ["convert", "--file-version", "7", "--compression", compression, "-i", path]
    subprocess.run(["trace-cmd", *words, "-o", "v7"], check=True, capture_output=True)
    return "v7"
