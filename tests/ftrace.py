"""Writes ftrace text as the kernel prints it. Times are milliseconds after 100 s."""

from support import MS, SECOND

BASE_NS = 100 * SECOND
SOFTIRQS = ["HI", "TIMER", "NET_TX", "NET_RX", "BLOCK", "IRQ_POLL", "TASKLET", "SCHED"]


class Text:
    def __init__(self, names=None, pids=None):
        self.names = names or {}
        self.pids = pids
        self.running = {}
        self.lines = ["# tracer: nop", "#"]

    def content(self):
        return "\n".join(self.lines) + "\n"

    def name(self, tid, cpu):
        return f"swapper/{cpu}" if tid == 0 else self.names.get(tid, f"task{tid}")

    def line(self, ms, cpu, event, fields):
        tid = self.running.get(cpu, 0)
        owner = f"{self.name(tid, cpu) if tid else '<idle>':>16}-{tid:<7}"
        if self.pids is not None:
            owner += f" ({self.pids.get(tid, tid) or '-------':>7})"
        ns = BASE_NS + round(ms * MS)
        time = f"{ns // SECOND}.{ns % SECOND:09d}"
        self.lines.append(f"{owner} [{cpu:03d}] d..2. {time}: {event}: {fields}")
        return self

    def switch(self, ms, cpu, prev, state, next):
        self.running[cpu] = prev
        self.line(
            ms,
            cpu,
            "sched_switch",
            f"prev_comm={self.name(prev, cpu)} prev_pid={prev} prev_prio=120 prev_state={state}"
            f" ==> next_comm={self.name(next, cpu)} next_pid={next} next_prio=120",
        )
        self.running[cpu] = next
        return self

    def waking(self, ms, cpu, tid, target=None, event="sched_waking"):
        target = cpu if target is None else target
        fields = f"comm={self.name(tid, cpu)} pid={tid} prio=120 target_cpu={target:03d}"
        return self.line(ms, cpu, event, fields)

    def wakeup(self, ms, cpu, tid, target=None):
        return self.waking(ms, cpu, tid, target, "sched_wakeup")

    def wakeup_new(self, ms, cpu, tid, target=None):
        return self.waking(ms, cpu, tid, target, "sched_wakeup_new")

    def migrate(self, ms, cpu, tid, origin, target):
        fields = f"comm={self.name(tid, cpu)} pid={tid} prio=120 orig_cpu={origin} "
        return self.line(ms, cpu, "sched_migrate_task", fields + f"dest_cpu={target}")

    def fork(self, ms, cpu, child):
        parent = self.running[cpu]
        fields = f"comm={self.name(parent, cpu)} pid={parent} "
        fields += f"child_comm={self.name(child, cpu)} child_pid={child}"
        return self.line(ms, cpu, "sched_process_fork", fields)

    def enter(self, ms, cpu, kind, number, name=None):
        if kind == "soft":
            return self.line(ms, cpu, "softirq_entry", f"vec={number} [action={SOFTIRQS[number]}]")
        if kind == "vector":
            return self.line(ms, cpu, f"{name}_entry", f"vector={number}")
        return self.line(ms, cpu, "irq_handler_entry", f"irq={number} name={name}")

    def leave(self, ms, cpu, kind, number, name=None):
        if kind == "soft":
            return self.line(ms, cpu, "softirq_exit", f"vec={number} [action={SOFTIRQS[number]}]")
        if kind == "vector":
            return self.line(ms, cpu, f"{name}_exit", f"vector={number}")
        return self.line(ms, cpu, "irq_handler_exit", f"irq={number} ret=handled")

    def irq(self, start, end, cpu, kind="device", number=24, name="eth0"):
        return self.enter(start, cpu, kind, number, name).leave(end, cpu, kind, number, name)

    def lost(self, cpu, count):
        self.lines.append(f"CPU:{cpu} [LOST {count} EVENTS]")
        return self

    def mark(self, ms, cpu=0):
        """An event that says nothing about scheduling, to open or close the window."""
        return self.line(ms, cpu, "tracing_mark_write", "mark")
