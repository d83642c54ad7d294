cpuwhy-runtimes(7)

# NAME

cpuwhy-runtimes - the functions of Python, Java, Node.js and Go programs

# DESCRIPTION

A live trace names a program's own functions, with their files and lines, on a CPU and off it.
The program needs no flag, agent or restart, and may be in a container. cpuwhy only reads its
memory, which takes root, and of that only the names and lines of code. No variable's value
enters a report or a recording.

All four have been run on x86-64, and on arm64 under QEMU.

A recording keeps these frames, and every report and export shows them. *cpuwhy doctor* lists the
run times that run now, and *cpuwhy info* those in a recording. They are not read under *--small*,
*watch* or *metrics*, nor in 32-bit processes. In a perf.data only Go's are named.

What a run time does for a function, such as allocating, counts for that function. A native
library that the program calls counts for itself, and so does the kernel. A finding starts at the
innermost function of your own source. It skips the language's library, and installed packages
unless the stack has nothing else.

If a version is not known, a process ends before it is read, or its memory makes no sense, its
stacks have only native frames, and one note says so.

# PYTHON

CPython 3.9 to 3.14, but not the builds without the GIL. It takes the *bpf* back end, which copies
up to 192 frames at the sample or the switch.

- A function has its class in its name from 3.11 on. The frames of extension modules stand between
  Python's, and the interpreter's own are left out.
- A wait for the GIL is a lock, on _Python's GIL_. The finding names what its waiters and its
  holders run.
- A _Lock_ or an _RLock_ is a lock. Queues, events and semaphores are judged by who wakes whom.
- A sleep in a job of _concurrent.futures_ or of a _multiprocessing_ pool is in the middle of work.
  The pool is a _bottleneck_ if a thread waits for it, at a future, a queue or a semaphore. Jobs that
  pile up while nobody waits are not seen; the limit then names what the workers wait for.
- A wait inside a handler of asyncio blocks the loop. A coroutine that awaits is on no stack, and
  is not seen.
- Where the interpreter is stripped, _[garbage collector]_ marks the samples of its collector.
- A new process has native frames until it has been recognised, for about 25 ms. A forked one has
  its own from the start.
- _[freed code]_ stands for code that ran once and was freed before it could be read, as a
  module's is after its import.

# JAVA

HotSpot 11 to 22 and 25, by the tables in which it describes itself; 17 and 21 are tested.
Interpreted, compiled and inlined methods are named, as in _com.example.Cart.total_.

- Monitors and the locks of _java.util.concurrent_ are locks.
- A _ThreadPoolExecutor_ or a _ForkJoinPool_ is judged as Python's pools are.
- Safepoints and collectors give _runtime-pause_, with the methods that allocate.
- Compiled code tells its inlined methods only at calls and safepoints, so a sample takes those
  of the next such point that it would reach. _-XX:+DebugNonSafepoints_ makes that finer.
- A virtual thread is seen only while it is mounted, and its stack mostly ends in _[truncated]_.

# NODE.JS

Node.js 20, 22 and 24, by V8's own description of its objects. Interpreted, compiled and inlined
functions are named. Sources are read only to count their lines.

- A function without a name has the one that V8 infers, or _<anonymous:LINE>_. A file's top level
  is _<module>_, and _<unknown>_ is code that may have been replaced before it was read.
- In Node.js 24 some stacks have a wrong caller or lack an inlined one: up to 1% while code is
  being replaced, and up to 5% in Debian's build.
- Where V8 keeps no position, a frame has its function's first line. WebAssembly counts for its
  caller.
- A synchronous call in a handler blocks the loop. A promise that is awaited is on no stack, and
  is not seen.
- The pool of libuv can be a _bottleneck_, and garbage collection a _runtime-pause_.

# GO

Names, lines and inlined calls come from the table in each program that Go 1.18 or later has
built, even a stripped one.

Goroutines wait inside the run time, where the scheduler does not see them. They are read about
five times a second, and shown as sampled by *cpuwhy-waits*(1) and the findings. Such a finding has
no gain. Where they cannot be read, the program's limit says that they are unseen.

A stack ends in _[truncated]_ where a goroutine's stack grows, one frame past a signal handler,
and in a call to C that blocks. On arm64 it also ends there in any call to C, and mostly where the
run time works on its system stack, as the collector does.

# SEE ALSO

*cpuwhy*(1), *cpuwhy-stacks*(7), *cpuwhy-findings*(7), *cpuwhy-profile*(1), *cpuwhy-waits*(1)
