"""The first inputs of each fuzz target, from the generators that the tests use."""

import gzip
import random
import struct
import zlib

import pclntab
import recording as rec
import sampled
import scene
import zstandard
from ftrace import Text
from perf_data import KERNEL, PerfData
from perf_profile import CLOCK, CYCLES, DUMMY, Profile
from schedule import Schedule
from support import MS

# At least as many as commands.c has of either kind of command line.
CHOICES = 32


def with_choices(files):
    """Every choice with some file, and every file with the first few."""
    pairs = {(choice % len(files), choice) for choice in range(CHOICES)}
    pairs |= {(number, choice) for number in range(len(files)) for choice in range(8)}
    return [files[number] + bytes([choice]) for number, choice in sorted(pairs)]


SWITCH = "sched_switch: a:11 [120] S ==> b:12 [120]"
RARER_TEXTS = [
    f"a 11 [000] K 2031-5-6 7:8:9.1 1.000001: sched:{SWITCH}\n\t{16:16x} f+0x1 (/a)\n  a.c:1\n",
    f" a-11 [001] 1.000001: {SWITCH}\n a-11 [001] 1.000002: <stack trace>\n => f+0x1/0x2 [m] <1>\n",
    f" 1.000001 | 0) a-11 | d..2. | | /* {SWITCH} */\n 1.000002 | 0) | f();\n",
    f" a 11 0 1 00000002 00000001 [000f4241] 1.0ms (+0.1ms): {SWITCH}\n",
    "# event : name = cycles:u, , { sample_period, sample_freq } = 99, freq = 1\n"
    f"a 11 1.000001: 5 cycles:u: {16:16x} f (/a.ko)\na 11 1.000002: PERF_RECORD_SWITCH OUT\n",
]


def texts():
    small = Text(pids={11: 10}).switch(0, 0, 0, "R", 11).fork(1, 0, 12).wakeup_new(2, 0, 12)
    small.line(2, 0, "sched_process_exec", "filename=/bin/a pid=11 old_pid=11")
    small.line(2, 0, "task_rename", "pid=11 oldcomm=a newcomm=b oom_score_adj=0")
    small.lost(0, 7).irq(3, 4, 0).switch(5, 0, 11, "D", 12).switch(9, 0, 12, "X", 0)
    pretty = "cpus=2\n a-11 [001] 1.000001: sched_switch: a:11 [120] S ==> b:12 [120]\n"
    pretty += " b-12 [001] 1.002: sched_wakeup: a:11 [120] success=1 CPU:001\n"
    pretty += " b 10/12 [001] 1.009: sched:sched_switch: b:12 [120] R ==> a:11 [120]\n"
    schedules = [Schedule(seed, 2, 25, 2 * MS).text.content() for seed in (1, 2)]
    pasted = "\ufeff$ cat trace\n" + pretty.replace("\n", "\r\n")
    page = f'<html>\n<script class="trace-data" type="application/text">\n{pretty}</script>\n'
    old_page = (
        '<html>\n<script>\nvar linuxPerfData = "\\\n' + pretty.replace("\n", "\\n\\\n") + '";\n'
    )
    forms = small.content(), pretty, *schedules, pasted, page, old_page, *RARER_TEXTS
    return [text.encode() for text in forms]


def packed():
    files = [texts()[0], perf(pipe=True), recordings()[0].content()]
    packers = (lambda data: gzip.compress(data, mtime=0)), zstandard.ZstdCompressor().compress
    whole = [pack(file) for file in files for pack in packers]
    whole.append(b"TRACE:\n" + zlib.compress(files[0]))
    return whole + [pack(files[0][:99]) + pack(files[0][99:]) for pack in packers]


def perf(**form):
    trace = PerfData(**form).build_id("/bin/a", "ab" * 20).end_round()
    trace.mmap(None, 0, -1, 0xF000, "[kernel.kallsyms]_text", 0xF000, KERNEL)
    trace.mmap(None, 0, 10, 0x1000, "/no/a").fork(0, 0, 10, 20, 20).exec(1, 0, 20)
    trace.switch(0, 0, 12, "S", 11, [0xF010], [0x1010]).irq(1, 2, 0).switch(0, 1, 0, "R", 21)
    trace.end_round().waking(3, 1, 12).runtime(4, 0).lost(5, 1, 3).end_round()
    return trace.switch(6, 0, 11, "R+", 12).switch(9, 0, 12, "X", 0).exit(9, 0, 10, 12).content()


def perf_files():
    forms = [{}, dict(pipe=True, chains=True), dict(zstd=81), dict(zstd=83, pipe=True)]
    return [perf(**form) for form in (*forms, dict(order=">", long=4), dict(vendor=True))]


def profiles():
    command = "perf record -a -e cycles:u -- sleep 1".split()
    one = Profile(CYCLES, hz=1000, command=command).end_round().maps(0).samples(0, 9, 9)
    one.cpu_switch(0, 0, 10).throttle(3, 4).loses(5, 2).cpu_switch(9, 10, 0)
    other = Profile(CLOCK, CYCLES, DUMMY, period=MS, user_only=True).end_round().runs(0, 9)
    other.samples(0, 9, 5).samples(0, 9, 3, event=2)
    # Samples with counter readings, call chains, registers and a copy of the stack.
    rich = Profile(CYCLES, hz=100).end_round().mapping(0, 0x1000, "/no/a")
    return [one.content(), other.content(), rich.deep_samples(0, 9, 3).content()]


def recordings():
    busy = sampled.busy(100, cpus=2).samples(0, 50, 5, "work", "main").throttle(50, 60)
    busy.overflow(70, 80).rate(80, 50).tell(90, sampled.COUNTED, 9000).add(100, rec.EXIT, tid=11)
    counted = scene.Scene({10: "server", 11: "worker"}, cpus=2).affinity("0-1", 11).start(0, 11)
    counted.add(0, rec.CGROUP, tid=11, name="/a/b").add(0, rec.PIDNS, tid=11, value=5)
    for ms in range(0, 4000, 1000):
        counted.trace.procstat(ms * MS, 0, ms * MS, 0, steal=ms * MS // 2)
        counted.add(ms, rec.COUNTER, tid=11, flags=rec.THREAD_CPU, value=ms * MS)
    counted.switch(3000, 0, 0, scene.THROTTLED).add(3500, rec.THROTTLE, tid=11, name="/a")
    counted.add(3600, rec.GAP, flags=rec.GAP_OVERFLOW, value=3).add(3700, rec.RESUME)
    waits = [scene.sleeping_holder(3, False, held, 2) for held in ("timer", "io")]
    return [each.trace for each in (busy, counted, *waits, scene.queue_of(3, 2))]


def checkpointed(trace):
    """Chunks of each kind, with one missing before the checkpoint."""
    events = sorted(trace.events, key=lambda event: event.time)
    roll = [event for event in events if not event.time and event.kind != rec.WINDOW]
    middle, end = len(events) // 2, trace.end
    time = events[middle].time
    packed = bytearray(rec.chunk(rec.INFO, zstandard.compress(b"program=a\0")))
    packed[6], packed[16] = 1, 10
    parts = [
        trace.info_chunk(),
        rec.chunk(rec.EVENTS, rec.encode(events[:middle], 0), 0, 0, time),
        rec.chunk(rec.CHECKPOINT, rec.encode(roll, 0), 2, time, time),
        rec.chunk(rec.EVENTS, rec.encode(events[middle:], time), 2, time, end),
    ]
    return b"".join(parts) + packed + rec.chunk(rec.END, b"", 3, end, end)


def flat(trace):
    """As fuzz_events() takes it."""
    events = sorted(trace.events, key=lambda event: event.time)
    names = list(dict.fromkeys(event.name for event in events if event.name))
    out, time = "".join(f"{name}\0" for name in names).encode(), 0
    out += trace.info_chunk()[44:] + b"\0"
    for event in events:
        name = names.index(event.name) + 1 if event.name else 0
        fields = event.kind, event.flags, event.cpu, name, event.tid, event.current, event.value
        out, time = out + struct.pack("<4B2H2Q", *fields, event.time - time), event.time
    return out


def unwinding():
    def entry(body):
        body += bytes(-len(body) % 4)
        return struct.pack("<I", len(body)) + body

    stack = struct.pack("<16Q", *[0x400020, 0x7020, 0x400900, 0x400030] * 4)
    # The frame's address as a PLT has it, and a register that is saved through a pointer.
    plt = bytes.fromhex("0f 0b 7708 8000 3f 1a 3b 2a 33 24 22")
    saved = bytes.fromhex("10 06 05 7708 06 2308  16 03 05 0810 32 1e 1c  09 0c 0d")
    vast_register = bytes.fromhex("07 f0ffff3f")
    for machine, (sp, link) in enumerate([(7, 16), (31, 30)]):
        cie = entry(b"\0\0\0\0\1zR\0\1\x78" + bytes([link, 1, 0x1B, 12, sp, 8, 0x80 | link, 1]))
        for rules in b"", b"\x44\x0e\x18\x86\x02", plt, saved, vast_register:
            fde = entry(struct.pack("<IiIB", len(cie) + 4, -len(cie) - 8, 0x800, 0) + rules)
            yield stack + cie + fde + bytes([0, 0, 0, 0, machine])

    # 32-bit ARM: an index of one entry, its table, and code that loops, calls, and returns.
    thumb = "00bf fff7feff 08b1 dfe800f0 0102 f7e7 04bf 02b0 80bd bdec028b 80bd"
    arm = "80402de9 feffffeb 08d04be2 fcffff1a 8080bde8"
    for entry_word in 1, 0x80A8B0B0, 4:
        tables = struct.pack("<4I16x", 16, entry_word, 0x8101B201, 0xC9808408)
        for code, after_call in (thumb, 0x40009B), (arm, 0x40009C):
            stack = struct.pack("<I", after_call) * 32
            yield stack + tables + bytes.fromhex(code) + bytes([7])


def go_programs():
    stack = struct.pack("<16Q", *[0x400000 + 0x11 + 0x20 * (word % 8) for word in range(16)])
    for is_arm in False, True:
        for is_old in False, True:
            program = pclntab.program(is_arm, is_old)
            yield from (stack + program + bytes([at + is_arm]) for at in range(0, 0x100, 0x10))


KALLSYMS = b"""ffffffff81000000 T _text
ffffffff81000010 T schedule
ffffffff81000100 t __pfx_idle
ffffffff81000200 D jiffies
ffffffffc0a01100 t second\t[ext4]
ffffffffc0a01000 t first\t[ext4]
ffffffffc0b00000 t bpf_prog_1\t[bpf]
"""
PROC = [
    b"11 (kworker/0:1-events) S 2 0 0 0 -1 69238880 " + b"7 " * 43,
    b"cpu3 10 20 30 40 50 60 70 80 0 0\n",
    b"4:cpu,cpuacct:/a/b\n",
    b"0::/a\n",
    b"7f00-7f10 r-xp 00001000 fe:01 1234     /bin/a b\n",
]
WORDS = [
    "-i file --time +1,2.5s --interval=500ms -p 1,name -t 5 -C 0,2-5 --cgroup /a --json",
    "-d 5m --buffer 16M --stacks all --unwind fp --backend bpf -F max -- program",
]
VALUES = ["+1ms,+5ms", "2.5s", "11,b", "0-99,120", "max,avg", "0x2", "cycles:u"]


def by_target():
    stack = scene.stack("work", "main") + sampled.frame("", address=0x10, flaw="stripped")
    return {
        "text": with_choices(texts()),
        "packed": with_choices(packed()),
        "perf": with_choices(perf_files()),
        "profile": with_choices(profiles()),
        "perf-zstd": with_choices([perf(pipe=True), *profiles()]),
        "recording": with_choices([trace.content() for trace in recordings()]),
        "chunks": with_choices([checkpointed(trace) for trace in recordings()]),
        "events": with_choices([flat(trace) for trace in recordings()]),
        "kallsyms": [KALLSYMS + b"\0", KALLSYMS + b"\1"],
        "jit-map": [b"1000 20 first\n1010 8 Lcom/a/B;::run\r\n0x800 900 late"],
        "unwind": list(unwinding()),
        "go": list(go_programs()),
        "runtime": [random.Random(n).randbytes(8 << n % 4) + bytes([n]) for n in range(64)],
        "stack": [stack.encode(), b"u\t\t/bin/a\t1f\tstripped\tabcd\ta.c:12\n"],
        "proc": PROC,
        "words": [bytes([n]) + w.replace(" ", "\0").encode() for w in WORDS for n in range(24)],
        "value": with_choices([value.encode() for value in VALUES]),
    }
