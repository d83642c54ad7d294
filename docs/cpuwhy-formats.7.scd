cpuwhy-formats(7)

# NAME

cpuwhy-formats - the traces that cpuwhy reads

# DESCRIPTION

*-i* takes a recording (see *cpuwhy-trace*(5)) or any trace on this page, from a
machine of any word size and byte order. The format is known by the content. A
file may have gzip or zstd around it, and may come through a pipe; perf.data and
trace.dat are then first copied to a temporary file.

```
cpuwhy -i trace.dat                 # explain it
cpuwhy info trace.dat               # what it has, and can answer
cpuwhy record -i trace.dat -o small # convert it
```

The ledger needs only sched_switch. Wake-ups add the time queued and the wakers,
and interrupts' entries and exits add their time. No other tool's trace has
readings of /proc, so none can show what top said. The window runs from the
first event to the last.

In a trace of only some tasks, as *perf record -e sched:sched_switch -- PROGRAM*
makes, nearly all time is unknown. In one of only some CPUs, as with *perf record -C*,
a thread can run elsewhere unseen, so believe the waits only of threads that are
pinned. A CPU that has no event, and is not known to have run anything, has no row.

# TEXT

- tracefs's _trace_ and _trace_pipe_, with or without the TGID and flags
  columns, and the latency format.
- *trace-cmd report*, plain or with *-R*, *-N*, *-t*, *-l* and *-w*.
- *perf script*, with any *-F* that has the CPU, the time, the event and the
  trace. Use *--ns*; the default has only microseconds.
- Android's *atrace*, with or without *-z*, and a page by *systrace*.

CRLF, a byte-order mark, blank lines, and prompts or sentences above or below the
trace change nothing. An overrun in the header, a marker of lost events, and an
event that cannot be read become unknown time.

A clock that is not in seconds (_x86-tsc_, _counter_, _uptime_, _ppc-tb_) is
refused, and so is time that goes back by more than 10 ms. UTF-16, and lines that
end in CR alone, are refused with the command that converts them.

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
unwritten, and the window then ends before them. The folder of *--threads* is read
only through *perf script*.

*simpleperf record --trace-offcpu* may keep no fields of its switches. They are
counted, but tell nothing of the time between them.

# TRACE.DAT

```
trace-cmd record -e sched -e irq sleep 10
```

Versions 6 and 7, through libtracecmd. With *-T*, switches have kernel stacks.
There are no process ids. Of several buffers (*-B*), the first that has switches
is read, with a warning. Clocks are refused as for text.

# LTTNG AND CTF

```
lttng create; lttng enable-event -k 'sched_*,irq_*,lttng_statedump_*'
lttng start; sleep 10; lttng destroy
cpuwhy -i ~/lttng-traces/SESSION
```

Give the folder of the session or of the trace, or one that
*perf data convert --to-ctf* wrote. It is read through libbabeltrace2. A session's
user-space traces are passed over, and its rotated chunks and snapshots are read as one trace.
The library takes every file beside _metadata_ for a stream, so keep no other there.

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
:  Seen if the line no longer reads
|  perf.data
:  An error, as its formats come last; in pipe mode, the whole rounds, and unseen if exactly between records
:  No checksums, so it may pass unseen
|  trace.dat
:  Mostly an error, as each CPU's events come in turn
:  The same
|  CTF
:  An error inside a packet; else that CPU's end is unknown
:  The same
|  gzip, zstd
:  What it holds
:  An error, if the reading gets as far as the checksum

libtracecmd and libbabeltrace2 run in a child process, which may use 384 MiB. If
it crashes, or makes no progress for 5 s of CPU time and a second more for each
20 MB of the trace, that counts as damage. libbabeltrace2 does not say where it is
reading, so its crash comes with no offset, and a packet of the wrong size with only
its file.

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
*explain*. A perf.data without perf's rounds, such as simpleperf's, is held whole
in memory. In perf.data, a time that is over 30 days from the others counts as
damage.

# SEE ALSO

*cpuwhy*(1), *cpuwhy-trace*(5)
