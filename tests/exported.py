"""Traces to export, and readers of the exports that share no code with the product."""

import collections
import dataclasses
import gzip
import random
from pathlib import Path

import recording as rec
from sampled import CLOCK, CPU_WIDE, FREQUENCY, OURS, SAMPLE, STACKS
from scene import SEEN, THROTTLED, stack
from schedule import Schedule
from support import run

# Each name, and what an export makes of it.
HOSTILE = {
    "</script>": "</script>",
    "=1+1": "=1+1",
    "\x1b[2J\n": r"\x1b[2J\x0a",
    "caf\udce9 名\udce5": r"caf\xe9 名\xe5",
    "');DROP TABLE--": "');DROP TABLE--",
    "a;b 1|E": "a;b 1|E",
    "007": "007",
}


def export(format, trace, *words):
    run("export", "--format", format, "-i", trace, "-o", f"out.{format}", *words)
    return Path(f"out.{format}")


def troubled(seed, cpus, folder):
    """A random schedule as a recording, with lost events, quotas, stacks, samples and bad names.
    An even seed's has no two events at one time."""
    dice = random.Random(seed)
    (folder / "text").write_text(Schedule(seed, cpus, steps=1500).text.content())
    run("record", "-f", "-i", folder / "text", "-o", folder / "clean")
    sampled = f"0 {CLOCK} {FREQUENCY | CPU_WIDE | OURS | STACKS} 1000 cpu-clock"
    trace = rec.Recording(SEEN, strict=seed // 2 % 2, sampled=sampled)
    names, turns = list(HOSTILE), {}
    for index, event in enumerate(rec.events(folder / "clean")):
        event = event._replace(time=event.time + (0 if seed % 2 else 3 * index))
        time, frames = event.time, stack(*dice.sample(names, 2), "main")
        if event.kind in (rec.NAME, rec.FORK) and event.tid >= 1000:
            name = f"{names[turns.setdefault(event.name, len(turns)) % len(names)]}{event.name}"
            event = event._replace(name=name, value=event.tid if event.tid % 3 else 500)
        if event.kind == rec.SWITCH and event.current:
            about = {"cpu": event.cpu, "tid": event.current}
            trace.add(time, rec.MARK, flags=SAMPLE, current=1, name=frames, value=10**6, **about)
            trace.add(time, rec.SITE, flags=dice.randrange(11), current=64, name="futex", **about)
            if dice.random() < 0.5:
                trace.add(time, rec.STACK, name=frames, value=16, **about)
            if event.flags == rec.RUNNABLE and dice.random() < 0.3:
                event = event._replace(flags=THROTTLED)
        if event.kind == rec.SWITCH and event.tid and dice.random() < 0.2:
            trace.add(time, rec.THROTTLE, tid=event.tid, value=dice.randrange(20_000))
        if event.kind in (rec.SWITCH, rec.WAKING, rec.IRQ_EXIT) and dice.random() < 0.02:
            if dice.random() < 0.5:
                trace.add(time, rec.GAP, cpu=event.cpu, flags=dice.choice([0, 0, 2]), value=1)
        else:
            trace.events.append(event)
            trace.end = time
    (folder / "troubled").write_bytes(trace.content())
    return folder / "troubled"


def decode(data, schema):
    """A protobuf message as lists by field name. The schema gives each field's name and type: int,
    str, list for packed numbers, or a schema. A field that is not in it is an error."""
    cursor, message = rec.Cursor(data), collections.defaultdict(list)
    while cursor.at < len(data):
        number, wire_type = divmod(cursor.varint(), 8)
        name, kind = schema[number]
        assert wire_type == (0 if kind is int else 2)
        if kind is int:
            message[name].append((cursor.varint() + 2**63) % 2**64 - 2**63)
        elif kind is str:
            message[name].append(cursor.block().decode())
        elif kind is list:
            packed = rec.Cursor(cursor.block())
            while packed.at < len(packed.data):
                message[name].append(packed.varint())
        else:
            message[name].append(decode(cursor.block(), kind))
    assert cursor.at == len(data)
    return message


def fields(words, **types):
    """From `name=number` words. A field is a number unless `types` says."""
    pairs = (word.split("=") for word in words.split())
    return {int(number): (name, types.get(name, int)) for name, number in pairs}


def single(message):
    return {name: value for name, (value,) in message.items()}


PROFILE = fields(
    "sample_type=1 sample=2 mapping=3 location=4 function=5 string_table=6 time_nanos=9"
    " duration_nanos=10 period_type=11 default_sample_type=14",
    sample_type=fields("type=1 unit=2"),
    period_type=fields("type=1 unit=2"),
    sample=fields("ids=1 values=2 label=3", ids=list, values=list, label=fields("key=1 str=2")),
    mapping=fields("id=1 filename=5 has_functions=7"),
    location=fields("id=1 mapping_id=2 line=4", line=fields("function_id=1 line=2")),
    function=fields("id=1 name=2 filename=4"),
    string_table=str,
)


def pprof_samples(path):
    """Each has its labels, a value by each type's name, and its `stack`, innermost first. The
    calls that are inlined at a location are joined by " in "."""
    profile = decode(gzip.decompress(path.read_bytes()), PROFILE)
    strings = profile["string_table"]
    assert strings[0] == ""
    types = [strings[single(each)["type"]] for each in profile["sample_type"]]
    functions = {each["id"]: strings[each["name"]] for each in map(single, profile["function"])}
    locations = {
        each["id"][0]: [functions[single(line)["function_id"]] for line in each["line"]]
        for each in profile["location"]
    }
    return [
        {
            **dict(zip(types, sample["values"], strict=True)),
            **{strings[each["key"]]: strings[each["str"]] for each in map(single, sample["label"])},
            "stack": [" in ".join(locations[id]) for id in sample["ids"]],
        }
        for sample in profile["sample"]
    ]


def folded_lines(path):
    lines = (line.rsplit(" ", 1) for line in path.read_text().splitlines())
    return [(frames.split(";"), int(value)) for frames, value in lines]


FTRACE_EVENT = fields(
    "timestamp=1 pid=2 print=3 sched_switch=4 sched_waking=20 softirq_entry=24 softirq_exit=25"
    " irq_handler_entry=36 irq_handler_exit=37 sched_process_free=240",
    print=fields("buf=2", buf=str),
    sched_switch=fields(
        "prev_comm=1 prev_pid=2 prev_prio=3 prev_state=4 next_comm=5 next_pid=6 next_prio=7",
        prev_comm=str,
        next_comm=str,
    ),
    sched_waking=fields("comm=1 pid=2 prio=3 target_cpu=5", comm=str),
    softirq_entry=fields("vec=1"),
    softirq_exit=fields("vec=1"),
    irq_handler_entry=fields("irq=1 name=2", name=str),
    irq_handler_exit=fields("irq=1 ret=2"),
    sched_process_free=fields("pid=2"),
)
TRACE = fields(
    "packet=1",
    packet=fields(
        "ftrace_events=1 process_tree=2 timestamp=8 trusted_packet_sequence_id=10 track_event=11"
        " track_descriptor=60",
        ftrace_events=fields("cpu=1 event=2", event=FTRACE_EVENT),
        process_tree=fields(
            "processes=1 threads=2",
            processes=fields("pid=1 ppid=2 cmdline=3", cmdline=str),
            threads=fields("tid=1 name=2 tgid=3", name=str),
        ),
        track_event=fields("type=9 track_uuid=11 name=23", name=str),
        track_descriptor=fields("uuid=1 name=2", name=str),
    ),
)
STATES = {0: "R", 1: "S", 2: "D", 4: "T", 0x10: "X", 0x400: "N", 0x402: "I"}


@dataclasses.dataclass
class Thread:
    tid: int
    pid: int = None
    name: str = None
    state: tuple = None  # and since when
    scheduled_ns: int = 0
    states: collections.Counter = dataclasses.field(default_factory=collections.Counter)
    slices: collections.Counter = dataclasses.field(default_factory=collections.Counter)
    wakers: list = dataclasses.field(default_factory=list)

    def enter(self, state, time):
        if self.state:
            self.states[self.state[0]] += time - self.state[1]
        self.state = state, time


class Perfetto:
    """What Perfetto's importer makes of a trace, by its rules: events go in order of time, a tid is
    one thread until it is freed, and a wake-up counts only if the thread is not runnable. What the
    importer would count as an error fails here."""

    def __init__(self, path):
        self.threads, self.live, self.processes = [], {}, {}
        self.running, self.open, self.tracks = {}, {}, {}
        self.cpus = collections.defaultdict(collections.Counter)
        self.irqs, self.track_ns = collections.Counter(), collections.Counter()
        events = []
        for packet in map(single, decode(path.read_bytes(), TRACE)["packet"]):
            assert packet.pop("trusted_packet_sequence_id")
            if "track_descriptor" in packet:
                track = single(packet["track_descriptor"])
                self.tracks[track["uuid"]] = track["name"]
            elif "ftrace_events" in packet:
                (cpu,) = packet["ftrace_events"]["cpu"]
                for event in map(single, packet["ftrace_events"]["event"]):
                    events.append((event.pop("timestamp"), cpu, event.pop("pid"), event))
            else:
                events.append((packet.pop("timestamp"), -1, None, packet))
        for self.now, self.cpu, self.pid, event in sorted(events, key=lambda each: each[:2]):
            ((kind, message),) = event.items()
            getattr(self, kind)(**single(message))
        assert not self.open and not any(thread.tid for thread, _ in self.running.values())
        self.threads = [thread for thread in self.threads if thread.tid]

    def thread(self, tid, name=None):
        if tid not in self.live:
            self.live[tid] = Thread(tid)
            self.threads.append(self.live[tid])
        self.live[tid].name = name or self.live[tid].name
        return self.live[tid]

    def begin(self, track, name):
        assert track not in self.open
        self.open[track] = name, self.now

    def end(self, track, sums):
        name, since = self.open.pop(track)
        sums[name] += self.now - since
        return self.now - since

    def sched_switch(self, prev_pid, prev_state, next_pid, prev_comm=None, next_comm=None, **_):
        if self.cpu in self.running:
            thread, since = self.running[self.cpu]
            assert thread.tid == prev_pid == self.pid
            thread.scheduled_ns += self.now - since
            self.cpus[self.cpu]["threads" if prev_pid else "swapper"] += self.now - since
        self.thread(prev_pid, prev_comm).enter(STATES[prev_state], self.now)
        self.thread(next_pid, next_comm).enter("Running", self.now)
        self.running[self.cpu] = self.thread(next_pid), self.now

    def sched_waking(self, pid, comm=None, **_):
        thread = self.thread(pid, comm)
        if not thread.state or thread.state[0] not in ("R", "Running"):
            thread.enter("R", self.now)
            thread.wakers.append(self.pid)

    def sched_process_free(self, pid):
        self.live.pop(pid, None)

    def print(self, buf):
        track = "thread", self.pid
        if buf.startswith("B|0|"):
            self.begin(track, buf[4:].rstrip("\n"))
        else:
            assert buf == "E\n"
            self.end(track, self.thread(self.pid).slices)

    def irq_handler_entry(self, irq, name):
        self.begin(("hardirq", self.cpu), name)

    def irq_handler_exit(self, irq, ret):
        self.cpus[self.cpu]["hardirq"] += self.end(("hardirq", self.cpu), self.irqs)

    def softirq_entry(self, vec):
        self.begin(("softirq", self.cpu), vec)

    def softirq_exit(self, vec):
        self.cpus[self.cpu]["softirq"] += self.end(("softirq", self.cpu), self.irqs)

    def track_event(self, type, track_uuid, name=None):
        if type == 1:
            self.begin(track_uuid, self.tracks[track_uuid])
        else:
            self.end(track_uuid, self.track_ns)

    def process_tree(self, processes=None, threads=None):
        if processes:
            self.processes[processes["pid"][0]] = single(processes)
        else:
            about = single(threads)
            self.thread(about["tid"], about.get("name")).pid = about["tgid"]
