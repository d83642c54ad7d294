cpuwhy-waits(1)

# NAME

cpuwhy-waits - where threads block, on what, and who ends those waits

# SYNOPSIS

*cpuwhy waits* [_options_] [_file_ | *--* _program_ _args_...]

# DESCRIPTION

A paragraph for each wait site, which is a program, a system call and a depth of the user
stack. Locks, I/O and memory come first, then waits for another party, then threads with
nothing to do. With *-C*, a wait belongs to the CPU that the thread left.

A site's chain is the waiting threads, then what their waker did meanwhile, and so on to an
interrupt or a thread that was running or queued. _docs/waits.md_ has the rules for sites,
reasons and chains.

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
