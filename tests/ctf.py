"""Writes an ftrace.Text as LTTng would have recorded it, by version 1.8 of CTF."""

import struct
import uuid

from ftrace import BASE_NS
from support import MS, SECOND
from tracepoints import Event, Loss, events, examples

EPOCH_NS = 1_600_000_000 * SECOND
PACKET_EVENTS = 40
PREAMBLE = """/* CTF 1.8 */
typealias integer {{ size = 8; align = 8; signed = false; }} := u8;
typealias integer {{ size = 32; align = 8; signed = false; }} := u32;
typealias integer {{ size = 32; align = 8; signed = true; }} := s32;
typealias integer {{ size = 64; align = 8; signed = false; }} := u64;
trace {{
    major = 1; minor = 8; uuid = "{uuid}"; byte_order = {order};
    packet.header := struct {{ u32 magic; u8 uuid[16]; u32 stream_id; u64 stream_instance_id; }};
}};
env {{
    hostname = "board"; domain = "{domain}"; kernel_release = "{release}";
    tracer_name = "lttng-modules";
    tracer_major = {tracer[0]}; tracer_minor = {tracer[1]}; tracer_patchlevel = {tracer[2]};
}};
clock {{ name = monotonic; freq = 1000000000; offset = {epoch}; }};
typealias integer {{ size = 64; align = 8; signed = false; map = clock.monotonic.value; }} := time;
"""
STREAM = """stream {{
    id = {id};
    packet.context := struct {{
        time timestamp_begin; time timestamp_end; u64 content_size; u64 packet_size;
        u64 packet_seq_num; u64 events_discarded; u32 cpu_id;
    }};
    event.header := struct {{ u32 id; time timestamp; }};
    {context}
}};
"""


def respelt(event):
    name = event.name.replace("softirq_", "irq_softirq_")
    name = name.replace("hrtimer_", "timer_hrtimer_")
    name = "x86_irq_vectors_" + name if "vector" in event.fields else name
    fields = {
        key.replace("pid", "tid"): value - 100 if key.endswith("prio") else value
        for key, value in event.fields.items()
    }
    if name == "sched_process_fork":
        fields["parent_tid"] = fields.pop("tid")
    return event._replace(name=name, fields=fields)


class Lttng:
    def __init__(self, text, order="<", owners=True, release="6.1.0", tracer=(2, 13, 9), number=1):
        self.order, self.owners, self.release, self.tracer = order, owners, release, tracer
        self.uuid, self.domain, self.channels = uuid.UUID(int=number), "kernel", 1
        self.items = [respelt(i) if isinstance(i, Event) else i for i in events(text)]

    def dump(self, ms, threads):
        """Of (tid, pid, name, status), before any event that is at the same time."""
        ns = BASE_NS + ms * MS
        keys = "tid", "pid", "name", "status"
        dumped = [("process_state", dict(zip(keys, thread))) for thread in threads] + [("end", {})]
        at = next(n for n, item in enumerate(self.items) if item.ns >= ns)
        self.items[at:at] = [Event(ns, 0, 0, f"lttng_statedump_{n}", f) for n, f in dumped]
        return self

    def pack(self, codes, *values):
        return struct.pack(self.order + codes, *values)

    def metadata(self):
        order = "be" if self.order == ">" else "le"
        text = PREAMBLE.format(**{**vars(self), "order": order, "epoch": EPOCH_NS})
        context = "event.context := struct { s32 _tid; };" * self.owners
        for channel in range(self.channels):
            text += STREAM.format(id=channel, context=context)
            for id, (name, fields) in enumerate(examples(self.items).items()):
                types = ["string" if isinstance(value, str) else "s32" for value in fields.values()]
                members = " ".join(f"{type} _{key};" for type, key in zip(types, fields))
                text += f'event {{ name = "{name}"; id = {id}; stream_id = {channel};'
                text += f" fields := struct {{ {members} }}; }};\n"
        content = b""
        for start in range(0, len(text), 1000):
            piece = text[start : start + 1000].encode()
            header = (
                0x75D11D57,
                self.uuid.bytes,
                0,
                8 * (37 + len(piece)),
                8 * 1040,
                0,
                0,
                0,
                1,
                8,
            )
            content += (self.pack("I16sIII5B", *header) + piece).ljust(1040, b"\0")
        return content

    def packets(self, cpu, channel=0):
        """Each as bytes. A loss ends one, as a full buffer does."""
        ids = {name: id for id, name in enumerate(examples(self.items))}
        times = [item.ns for item in self.items if isinstance(item, Event)]
        packets = [[times[0] - 1, 0, []]]
        items = [item for item in self.items if item.cpu == cpu]
        for item, later in zip(items, items[1:] + [None]):
            if isinstance(item, Loss):
                packets[-1][1] += item.count
                packets.append([later.ns, packets[-1][1], []])
                continue
            if len(packets[-1][2]) == PACKET_EVENTS:
                packets.append([item.ns, packets[-1][1], []])
            data = self.pack(
                "IQ" + "i" * self.owners, ids[item.name], item.ns, *[item.owner] * self.owners
            )
            for value in item.fields.values():
                data += value.encode() + b"\0" if isinstance(value, str) else self.pack("i", value)
            packets[-1][2].append(data)
        ends = [begin for begin, _, _ in packets[1:]] + [times[-1] + 1]
        for number, ((begin, lost, data), end) in enumerate(zip(packets, ends)):
            bits = 8 * (84 + sum(map(len, data)))
            header = self.pack("I16sIQ", 0xC1FC1FC1, self.uuid.bytes, channel, cpu)
            yield header + self.pack("6QI", begin, end, bits, bits, number, lost, cpu) + b"".join(
                data
            )

    def files(self):
        files = {"metadata": self.metadata()}
        for channel in range(self.channels):
            for cpu in sorted({item.cpu for item in self.items}):
                files[f"channel{channel}_{cpu}"] = b"".join(self.packets(cpu, channel))
        return files


def write(folder, files):
    folder.mkdir(parents=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return folder
