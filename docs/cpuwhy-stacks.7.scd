cpuwhy-stacks(7)

# NAME

cpuwhy-stacks - which stacks are taken, how they are unwound, and where their names come from

# WHICH SWITCH-OUTS GET A STACK

*--stacks none*
	Takes no stacks, and no names of variables or work functions. It is the default for commands
	that show none, *watch*, and *top* until details are opened.

*--stacks auto*
	Takes a random sample at each site. It is the default for *explain*, *record*, *view*,
	*export*, *waits*, *idle*, *offcputime*, *profile --wall*, *threads --path* and *--by role*.

*--stacks all*
	Takes every one. It is the default for *timehist*, when it shows them.

With _auto_, a site gets about 24 stacks in each 250 ms on each CPU, so one that is rarer than
that gets all of its own. The machine gets at most 8,000 a second, or 256 for each CPU if that
is more, and half of them are kept for sites that are new. A process's preemptions are two
sites: those by real-time threads, and the rest. *stalls* takes 512 at a site, and four times
as many in all.

Each sample records how many switch-outs it stands for. The time of a site's other waits is
shared out among its stacks by the samples' time and weight, and reported as _inferred\_ns_.
So two call paths of equal depth get about their true shares: within a few points after a few
seconds. A rare wait at a busy site can be given to the wrong path, unless it is long enough
to be unwound as it lasts; *--stacks all* settles that.

When a timer lands on a real-time thread that the one it wakes cannot preempt, *bpf* takes
that thread's user stack, from Linux 5.11 on. That names a burst which is too brief for the
samples.

The *perf* back end takes every stack up to about 3,000 a second for the machine, and every
n-th beyond that. The *user* back end has stacks for samples only.

A preemption's inferred stack can be that of another thread of the process. A stack is left
out, rather than an event lost, when a ring is half full. A site that has no sample has a row
with no stack. Either way, the time by stack adds up to the site's.

A thread that was asleep at the start has a kernel stack. If it is in the scope, or holds what
such a thread waits for, its user stack is unwound while it sleeps; so is that of a long sleep
that the sampling passed over. That takes up to 175 ms for a lock, its holder, I/O or memory,
and 525 ms for the rest; under *stalls*, 50 ms for all. cpuwhy must be allowed to read its
memory, and stops nothing. This may take 150 ms of CPU time, or 600 ms with a scope, and then
0.5% of the time that passes; waits for locks and I/O come first, then one of each kind of
wait. Any other thread takes its site's whole stacks, as inferred. The *perf* back end has
only such a thread's stack pointer and program counter, and looks for its frame pointer in the
stack. If the innermost function that needs one was called through a register, the stack is
truncated there; on arm64 it mostly is at the first.

# UNWINDING

The kernel side copies the registers and the used part of the user stack, up to 128 KiB, or 64
KiB for a profile's sample. The reader unwinds the copy by the images' _.eh\_frame_ or
_.debug\_frame_, follows frame pointers through code that has neither, and drops the copy. A
recording holds frames only.

*--unwind fp* lets the kernel follow frame pointers instead. It costs far less with *--stacks
all*, but stops at, or goes astray in, the first function built without them. Debian 12's libc
is such code. The BPF back end stops at the innermost function if the register is unaligned or
points to the first page.

A stack that stops short ends in _[truncated]_; by frame pointers, only one that reaches 127
frames is known to.

## 32-bit programs

i386 and 32-bit ARM programs are unwound too, also under a 64-bit kernel and from a perf.data
that was made with *--call-graph dwarf*. ARM and Thumb code needs no particular flags. cpuwhy
uses the first that fits:

. _.debug\_frame_ or _.eh\_frame_, as with *-g*.
. At a call, _.ARM.exidx_, as with C++ or *-funwind-tables*. It does not hold in a prologue or
  an epilogue.
. The instructions themselves, which it follows from the function's start or on to a return. For
  that it keeps each ARM image's code in memory, up to 128 MiB.

An ARM frame is shown only if its address follows a call or a signal. The stack ends in
_[truncated]_ at JIT code and at an image whose file is missing, and where the instructions
leave it in doubt. ARM code without a name has a frame for each address, since no table tells
where its function starts. With *--unwind fp*, a wait on a 32-bit ARM kernel has only the
function and its link register.

# LINES AND INLINED CALLS

Where an image or its debug file has DWARF, each frame gets its source file and line, and each
call that was inlined is a frame of its own. Versions 4 and 5 are read, with compressed
sections and dwz's alternate files. Split DWARF gives lines alone, and the kernel has neither.

- A function may be an inlined one, for a sample or a site. One from a system header or a
  language's library, such as _std::vector::size_, stays in the stack but counts for its caller.
- Stacks that differ only in lines are one row, whose _frames_ have the lines of its largest
  part. The pprof and SQLite exports keep them apart.
- timehist has perf's frames, without inlined calls.

An image's DWARF is read when a stack first reaches it, and a unit is indexed when an address
first falls in it. *--small*, *top*, *watch* and *metrics* read none. Without *--lines*, three kinds of image get none either:

- The C and C++ run-time libraries and the loader. Nearly every stack passes through them, and
  their debug files are slow to inflate.
- CPython, HotSpot and V8 themselves.
- One whose DWARF is over 128 MiB, or about 30 MiB if it is compressed; a note says so. For a
  perf.data the limit is eight times that. Each image that is read lowers it by half of its own
  size.

# SPINNING

A sample spins if its instruction is on the shortest way from a spin-wait hint back to that
hint, and that way has at most 24 instructions. The hints are _pause_ on x86, and _yield_,
_wfe_ and _isb_ on arm64. This takes the image's code but no symbols. JIT code, 32-bit ARM and
loops without a hint are not recognised.

# NAMES

Names are looked up as the trace is taken, and stored in the recording, which needs none of
the files later. C++ and Rust names are demangled, without parameters. A perf event on each
CPU reports each new mapping, so libraries that are loaded late and processes that have exited
still resolve. The network is never used. cpuwhy looks in these places:

A program or library
	_/proc/PID/map\_files_; its path in the root of the process or of its nearest living ancestor,
	which covers containers; under *--symfs*; its plain path.

Any file of the same build
	Under each of those roots, _/usr/lib/debug/.build-id_ and the places of its _.gnu\_debuglink_;
	perf's cache; anywhere under *--symfs*, by any name.

A stripped one without such a file
	Its dynamic symbols, and its MiniDebugInfo (_.gnu\_debugdata_) up to 128 MiB.

JIT code that no run time explains
	_/tmp/perf-PID.map_ in the process's root, unless that is a link or older than the process.

The kernel, live
	_/proc/kallsyms_, which shows addresses only to root or _CAP\_SYSLOG_.

The kernel of a perf.data
	*--kallsyms*; *--vmlinux*; this machine's, if its build id is the same; perf's cache; a
	vmlinux of the same build.

A file is believed only if it is the one that ran: by its build id where the trace has one,
and otherwise by its inode and by not having changed since. Any other file must have the same
build id. A file at its own path under *--symfs* is trusted if the trace has no build id to
check.

The code, the symbols and the lines may each come from another file. A debug file alone gives
names, but usually has no rules for unwinding. perf's cache is _$PERF\_BUILDID\_DIR_,
_~/.debug_, and under _sudo_ the invoking user's. The search of *--symfs* stays on one file
system, and ends after 500,000 entries.

A stub in a PLT is named after what it calls, as _memcpy@plt_, on x86 and ARM. That takes the
program itself and not only its debug file, and is left out by *--small* and *watch*.

Code that was copied in place, as for huge pages, keeps its names and its rules for unwinding.
No trace tells of an unmapping, so the image must be known to be still loaded: it is the
program or a library that the program is linked with, or _/proc/PID/maps_ showed the two
together. Other such code is taken for a JIT's.

Code without a name is shown as _mariadbd+0xd5ad50_, with the start of its function from
_.eh\_frame_, so that one function is one frame. It never gets a neighbour's name. A note says
whether the image is stripped, missing or changed, and which debug file would help. A site's
_function_ is the nearest caller that has a name and is not in the C or C++ run-time library.
In a static program, the C library's usual waiting functions are known by their names.

An image whose unwinding rules, source lines or MiniDebugInfo are damaged loses those, and
keeps the rest. One note says so.

Limits:

- *perf record* with *-z*, *-B* or in pipe mode stores no build ids unless it is given
  *--buildid-mmap*. Without one for the kernel, use *--kallsyms*.
- perf takes its build ids when it ends, so a program that is rebuilt during the recording can
  get the new file's names. *--buildid-mmap* prevents that too.
- In a perf.data, copied code has no names if its library came from _dlopen_ or _LD\_PRELOAD_
  and was copied during the recording, or if all of an image's code was copied before it.
- A perf.data's modules are named only if the kernel has not moved since. BPF code stays an
  address.
- perf's deferred call chains are not read.

# SEE ALSO

*cpuwhy*(1), *cpuwhy-runtimes*(7), *cpuwhy-waits*(1), *cpuwhy-profile*(1)
