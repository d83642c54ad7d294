cpuwhy-waits(1)

# NAME

cpuwhy-waits - where threads block, on what, and who ends those waits

# SYNOPSIS

*cpuwhy waits* [_options_] [_file_ | *--* _program_ _args_...]

# DESCRIPTION

A paragraph for each wait site, which is a program, a system call and a depth of the user
stack. Locks, I/O and memory come first, then waits for a result, for a collector or in an event
loop's handler, then other waits for another party, then threads with nothing to do. A run
time's own idle threads come last. With *-C*, a wait belongs to the CPU that the thread left.

A site's chain is the waiting threads, then what their waker did meanwhile, and so on to an
interrupt or a thread that was running or queued. See SITES, REASONS and CHAINS.

# OPTIONS

*--sort* _field_
	Put the largest first, by _blocked_, _open_, _count_, _per_second_, _threads_, _waiters_, _p99_
	or _max_. With _max_, the site of the longest wait is at the top.

*--reason* _list_
	Show only the sites with these reasons, as in _lock,io_. Their chains still lead through
	waits of any reason.

*--limit* _n_
	Show the first _n_ sites. Text shows 10 by default, JSON and CSV all.

The shared options are in *cpuwhy*(1).

# FIELDS

Bold words are the labels in text. The rows in JSON are _sites_.

_reason_
	_lock_, _io_, _memory_, _net_, _pipe_, _child_, _poll_, _timer_, _parked_ for a worker with
	no work, or _other_.

_threads_, _waiters_
	How many threads wait there on average, and how many ever did: "0.50 of 2 threads".

_pid_, _comm_, _call_
	The process, or null if it is several; its name; and the system call, with a futex's
	operation, or _fault_.

*time*, _blocked_ns_
	The time that threads spent there; _open_ns_ of it in sleeps that reach beyond the
	interval. _count_ and _per_second_ are the waits that ended. _p99_ns_, within 1%, and
	_max_ns_ are of those that were seen whole.

*on*, _objects_
	What they wait on, each with its _blocked_ns_: the _name_ of a file, a global variable or a
	work function, and a futex's _address_. The site has the first as _object_ and _address_,
	and their number as _object_count_.

*chain*
	The one with the most time. A link's _share_ is the part of the site's time that comes
	through it. It stands for some _threads_, of which _tid_, _pid_ and _comm_ have the most
	time; an interrupt has only a _comm_. Its _reason_ is why they wait, with the _call_ and a
	kworker's _work_ function; or _running_, _queued_, _throttled_, _unknown_ or _interrupt_.

*ends in*, _outcomes_
	What all the chains come down to, each _reason_ with its _share_. Text shows it if there
	are several.

*user*, *kernel*, _stacks_
	The stacks, innermost frame first, each with its _blocked_ns_. The site has the largest as
	_stack_, with its _kernel_frames_, _function_ and _frames_. Text leaves out the scheduler's frames.

_inferred_ns_, _no_stack_ns_
	The time whose stack is inferred from samples at the site, and the time that has none.

# SITES

A site is read each time that a thread leaves its CPU. That needs no unwinding, so it also works
with *--stacks none*. The sites' times add up to the threads' blocked time.

The processes of one program share their sites, so that a forked server's workers add up, and all
kworkers count as one program. A private futex is one process's, and so is its site, until there are
20,000 sites. With the _perf_ back end a site is a place in user space with the kernel stack last
seen there, and only futex calls are named. In perf.data and text traces it is a program and a
stack, or without stacks just a program.

Sites that are one wait, reached by several callers, share a row. They must have the same program,
thread name (digits aside), reason and call. They must also wait for the same futex, file or peer,
or each go through many files, or for _io_ have the same functions in their stacks. Nothing tells
what a _poll_ or a _timer_ is for, so those stay apart.

Variables and work functions have names only with stacks. A file's path is the one in its process's
mount namespace. It begins with ... if it has more than about 20 parts or 256 bytes, and a page
fault names no file.

# REASONS

_io_
	The kernel counts the thread as waiting for I/O, other than in io_uring. Or the thread is in a
	call on a file or folder that has a disk or a server behind it, as with FUSE and NFS.

_lock_
	It waits on a mutex, a priority-inheriting futex, a file lock or a kernel lock, or in a
	function that cpuwhy knows as a lock. A condition variable is a lock too if the threads that wait
	there are the ones that wake each other, as with a database's row locks, or if they take turns
	to run, as under an interpreter's global lock.

_memory_
	It is in a page fault without I/O or in a memory stall, or cannot be interrupted in mmap or a
	related call.

_net_; _pipe_
	It waits on a socket; on a pipe or a message queue, or to open a FIFO.

_poll_
	It is in poll, select, epoll, AIO or io_uring, or reads a terminal or an event descriptor.

_timer_
	It is in nanosleep, or is a deadline thread that has yielded.

_child_
	It is in wait, vfork or pthread_join.

_parked_
	It waits on any other futex, semaphore or barrier, or in pause or sigwait, or is an idle kernel
	thread. A program's wait for cpuwhy to let it begin has the call _start_.

_other_
	Anything else. A new thread's wait for its first wake-up has the call _birth_.

Well-known functions in the kernel stack decide where the call does not, and can overrule it. For
example, a call on a file that sleeps for a kernel lock is _lock_. With *--stacks none* the call
stands, so stat or mkdir is _io_ on any file system once it has found its file.

A lock that is made of a condition variable shows as _parked_, with its stack, if too few waiters
get it during the trace. That happens behind a forgotten transaction. It can also happen to an
unfair lock whose holder never sleeps with it. The _perf_ back end takes a join for a lock in a
static musl program without symbols.

# CHAINS

The waker is the thread that made the wake-up, or the interrupt that was being handled there. A
softirq that a thread's own system call raised, as on a loopback socket, counts as that thread. A
trace without interrupt events says only "an interrupt". A sleep that a kill ends has no waker, and
does not count as ended.

A chain follows one instant of a wait. If the waker was itself asleep then, the chain goes on to the
thread that woke it. When it comes to a site for the second time, it returns to its first link
there. So for a lock, the second link is the holder, and not the thread that was just ahead in the
queue. A chain ends at eight links, and at a sleep that has not ended. It does not reach outside the
part that *--interval* or *--time* picks.

A site's own time is always exact, but the shares of a chain can be estimates. Only each thread's
last 8,192 slices and waits are kept exactly, and fewer when thousands of threads are busy. A very
busy trace is followed at random instants. Past 16,384 different links the rare chains are pooled,
and a link's _threads_ may then be too low. Once some thousands of threads have ended, the oldest are
only counted, so that _threads_ and _waiters_ can be too low for a wait with several sites. Each is
judged then for whether its futex is a lock.

# GOROUTINES

A goroutine that waits for a mutex or a channel has no thread, so it is in no site. A live
trace reads those of Go 1.19 and later about five times a second, and the figures are
estimates from those readings. Text has the goroutines that are held up before the sites, and
the others after them. JSON has them all in _goroutines_; CSV has none. They have no chain, and
are no part of the threads' blocked time.

Reading takes stacks to be on, but no symbols or DWARF. It slows down once it has taken 0.5% of a
CPU. Of more than 2,048 goroutines, each that is read stands for some others. The run time's own
are left out.

_reason_
	_mutex_, also a sync.RWMutex; _send_, also in a select; _receive_, _select_, _sleep_,
	_net_, _gc_, _waitgroup_, _condition_; _pool_, for a connection of database/sql, a
	weighted semaphore, or in a request's handler for a token on a buffered channel;
	_runnable_ or _other_. *--reason* takes _mutex_ for _lock_, _sleep_ for
	_timer_, _net_ for itself and the rest for _other_.

_goroutines_, _blocked_ns_
	How many wait there on average, and the time that this comes to.

_source_, _readings_, _ended_
	_sampled_; how often the process was read; and how many waits one reading saw and the next
	did not.

_pid_, _comm_, _stack_, _function_ and _frames_ are as for a site.

# OVERHEAD

That of a trace with *--stacks auto*; see OVERHEAD in *cpuwhy*(1).

# EXAMPLE

The lock is not the cause, since its holder is in fsync for 97% of the wait:

```
$ cpuwhy waits -p orders --limit 2 -i orders.trace
...
1. io: 0.50 of 2 threads of orders[4410] wait in flush_journal
   time    1.992 s; 400 waits ended, 100 a second; p99 5.997 ms
   on      /srv/orders/journal
   chain    100%  worker-0[4411] and 1 more: blocked, io (fsync)
            100%  for an interrupt (nvme0q1)
   user    flush_journal < commit < serve
   kernel  io_schedule < ext4_sync_file

2. lock: 0.18 of 1 thread of orders[4410] waits in commit
   time    730.3 ms; 200 waits ended, 50 a second; p99 5.276 ms
   on      journal_lock
   chain    100%  worker-1[4412]: blocked, lock (futex:wait)
             97%  for worker-0[4411]: blocked, io (fsync)
             97%  for an interrupt (nvme0q1)
   user    commit < serve
   kernel  futex_wait
...
```

# SEE ALSO

*cpuwhy*(1), *cpuwhy-idle*(1), *cpuwhy-offcputime*(1), *cpuwhy-threads*(1)
