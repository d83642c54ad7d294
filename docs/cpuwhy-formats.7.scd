cpuwhy-formats(7)

# NAME

cpuwhy-formats - the traces that cpuwhy reads

# DESCRIPTION

*-i* takes a recording (see *cpuwhy-trace*(5)) or any trace on this page, from a
machine of any word size and byte order. The format is known by the content. A
file may have gzip or zstd around it, and may come through a pipe; perf.data and
trace.dat are then first copied to a temporary file. An archive, another compression
or another tool's format is refused by name, with the command that gets the trace out.

```
cpuwhy -i trace.dat                 # explain it
cpuwhy info trace.dat               # what it has, and can answer
cpuwhy record -i trace.dat -o small # convert it
```

The ledger needs only sched_switch. Wake-ups add the time queued and the wakers,
and interrupts' entries and exits add their time. With timer:hrtimer_start,
hrtimer_expire_entry and hrtimer_expire_exit, a stall counts from when its timer
was due. No other tool's trace has
readings of /proc, so none can show what top said. The window runs from the
first event to the last.

In a trace of only some tasks, as *perf record -e sched:sched_switch -- PROGRAM*
makes, nearly all time is unknown. In one of only some CPUs, as with *perf record -C*,
a thread can run elsewhere unseen, so believe the waits only of threads that are
pinned. A CPU that has no event, and is not known to have run anything, has no row.

# TEXT

- tracefs's _trace_ and _trace_pipe_, with or without the TGID and flags
  columns, in the latency format, and with the options _verbose_ and _fields_.
  The function_graph tracer needs the option _funcgraph-abstime_.
- *trace-cmd report*, plain or with *-R*, *-N*, *-t*, *-l* and *-w*.
- *perf script*, with any *-F* that has the time and the event, and for
  tracepoints the CPU and the trace. Use *--ns*; the default has only microseconds.
- Android's *atrace*, with or without *-z*, and a page by *systrace*.

The frames below a switch are its stack: those of *perf script*, of ftrace's
options _stacktrace_ and _userstacktrace_, and of *trace-cmd record -T*. perf's other
samples are a profile, with or without callers. Names are those that were printed,
without inlined calls.

The text has less than its perf.data. It has no throttles, so *audit* sees a shortfall
but not that cause. *--show-switch-events*, *--show-lost-events*, *--header* and *-F +pid*
add the time on a CPU, the losses, the rate and the processes. With any *-F*, perf 6.1 prints a
tracepoint's frames only if it is also given *+ip,+sym,+dso*.

CRLF, a byte-order mark, blank lines, a prefix before the padded name (as from *grep*),
and prompts or sentences above or below the trace change nothing. An overrun in the
header and a marker of lost events become unknown time.

Any other line between two events is damage, as when mail has wrapped it or an editor has
joined two; so is one at either end that has an event's time. A warning names the first.
Each CPU is unknown from its last event before that line to its next. A time that its
neighbours contradict is damage too, on its own CPU.

A text that cannot give the answer is refused with what it lacks: a CPU, a time, names or
fields, or a clock in seconds (not _x86-tsc_, _counter_, _uptime_ or _ppc-tb_). So is one
whose time goes back for good, as in two traces joined, and with perf's *--deltatime* and
*--show-round-events*. JSON, UTF-16, and lines that end in CR alone, are refused with the
command that converts them.

On a machine where cpuwhy cannot run:

```
cd /sys/kernel/tracing
echo 0 > tracing_on; echo > trace
echo 16384 > buffer_size_kb
echo 1 > options/record-tgid
echo 'sched:* irq:*' > set_event    # on x86, add irq_vectors:*
echo 1 > tracing_on; sleep 10; echo 0 > tracing_on
cat trace > /tmp/trace.txt
echo > set_event
```

# PERF.DATA

```
perf sched record -g -e 'irq:*' -- sleep 10
```

File or pipe mode, with or without *-z*. Tracepoints are read through the formats
stored in the file. The call chains of switches give stacks, with *-g* or
*--call-graph dwarf*, named from the files on this machine if those are the ones
that ran. Other samples are a profile; see *cpuwhy-profile*(1). A file that has
only those can be given to *explain*, *info* and *record* too.

An event that perf was given twice counts once. *-z* can leave the last events
unwritten, and the window then ends before them. For *--threads* and *--kcore*, give
the folder; the second has the kernel's symbols. The members of a group that its
leader samples (_:S_) are profiles of their own.

*--off-cpu* has sums by thread and stack. Only *offcputime* shows them, and not with
*-m*, *-M*, *--state*, a list of CPUs or a part of the time. *record* leaves them out.

A file that is cut off, as when perf is killed, is read up to the cut, and each CPU
is unknown after its last event. It lacks the formats, which come last. So
sched_switch is told by its fields, and wake-ups, migrations, forks, execs, exits,
device interrupts and softirqs by their ids beside it, each only if its records fit.
The warning lists them. Other tracepoints, x86's vectors among them, only show who
ran. The file lacks its build ids and architecture too, so the kernel's symbols need
*--kallsyms*, and *--call-graph dwarf* is not unwound.

*simpleperf record --trace-offcpu* may keep no fields of its switches. They are
counted, but tell nothing of the time between them.

# TRACE.DAT

```
trace-cmd record -e sched -e irq sleep 10
```

Versions 6 and 7, plain or with zstd or zlib. With *-T*, switches have kernel stacks.
There are no process ids. Of several buffers (*-B*), the first that has switches
is read, with a warning. Clocks are refused as for text. A guest's file keeps the
guest's clock.

trace-cmd writes one CPU after the other, and its table of them last. Without that
table, each CPU is told by its idle task, or else by its turn. The files
_trace.dat.cpuN_ that a killed trace-cmd leaves lack the formats; join them with
*trace-cmd restore* on the traced machine.

# LTTNG AND CTF

```
lttng create; lttng enable-event -k 'sched_*,irq_*,lttng_statedump_*'
lttng start; sleep 10; lttng destroy
cpuwhy -i ~/lttng-traces/SESSION
```

Give the folder of the session or of the trace, or one that
*perf data convert --to-ctf* wrote. It is read through libbabeltrace2. A session's
user-space traces are passed over, and its rotated chunks and snapshots are read as one trace.
Files that are no streams, backups of streams, and the indexes are passed over. It
needs a folder in *TMPDIR*, for links to the streams and a copy of each that is cut off.

The state dump gives the names and processes of threads, also of those that never
run. Discarded events and packets are losses on their CPU, and so is a stream
that starts late or ends early, as when old files were overwritten.

# TASK STATES

Kernels have encoded the state in which a task leaves its CPU in four ways, and
cpuwhy reads them all. Two are bugs:

4.14 to 4.14.63
	A number is printed as if it were bits, so that a thread that has exited
	shows as _S|T_.

4.14.64 to 4.14.101, and 4.15 to 4.19.8
	Each state is printed as the next one's letter. Vendors have backported both
	the bug and its fix, so cpuwhy goes by the idle task, which is always
	runnable, or on a busy machine by the wake-ups, and warns. There an idle kernel
	worker looks like a preempted one, and both count as idle.

# DAMAGE

A file that is cut off or damaged gives what it holds before that place, with
_truncated_ set, or an error. Either names the byte, or for text the line. An
event that cannot be read counts as lost, and in _damaged_parts_.

[[ *Format*
:< *Cut off*
:< *A changed byte*
|  Recording
:  All but the last second
:  Always seen; costs the time to the next checkpoint
|  Text
:  All but the last line
:  Seen if the line no longer reads, or its time no longer fits
|  perf.data
:  Up to the cut; in pipe mode, unseen if exactly between two of perf's rounds
:  Seen if a record's id, CPU, size or task contradicts the rest, or its time those around it; it costs that event
|  trace.dat
:  Each whole record, or if compressed each whole chunk; later CPUs are unknown
:  No checksums; what is seen costs its page or chunk
|  CTF
:  All but that stream's last event; its CPU is then unknown
:  No checksums; what is seen costs an event, or the rest of its packet or stream
|  gzip, zstd
:  What it holds
:  An error, if the reading gets as far as the checksum

A time is damaged if the events around it in its stream contradict it, or the
bounds of its packet do. Its event is lost, with those that it may have shifted. A
long silence is no damage, but for a lone first or last event, or page, that is
over 10 s and eight times the rest of the trace away; and for a CPU's first or last
page that a silence of all CPUs, far longer than any in its pages, sets apart. A
shift that contradicts nothing cannot be seen.

libbabeltrace2 runs in a child process, which may use 384 MiB. If it crashes, or
makes no progress for 5 s of CPU time and a second more for each 20 MB of the trace,
that counts as damage. It does not say where it is reading, so a place in CTF may be
only a packet, and a crash has none.

# LIMITS

Past one of these, cpuwhy refuses the file and names the limit.

[[ CPUs
:> 16,384
|  Threads alive at once
:  4,194,304
|  Frames in a stack
:  16,384
|  A line of text
:  16 MiB
|  A decompressed chunk of a recording
:  128 MiB
|  Strings in a chunk, or event ids in perf.data
:  4,194,304
|  Events that perf.data describes
:  16,384
|  A section of perf.data, or zstd's window
:  128 MiB
|  A decompressed record of perf.data
:  256 MiB
|  The length of a trace
:  one year
|  Its length, times its CPUs and peak threads
:  146 years

A million threads alive at once take from 0.4 GiB for *cpus* to 1.4 GiB for
*explain*. A perf.data without perf's rounds, such as simpleperf's or that of *--threads* with
several CPUs to a file, is held whole in memory.

# SEE ALSO

*cpuwhy*(1), *cpuwhy-trace*(5)
