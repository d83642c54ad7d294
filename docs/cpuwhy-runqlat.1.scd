cpuwhy-runqlat(1)

# NAME

cpuwhy-runqlat - a histogram of how long runnable threads wait for a CPU

# SYNOPSIS

*cpuwhy runqlat* [_options_] [_interval_ [_count_]] [_file_ | *--* _program_ _args_...]

# DESCRIPTION

It has the options and the layout of bcc's tool, and a symbolic link to cpuwhy with this name
runs it. It traces until Ctrl-C, or prints a result every _interval_, _count_ times.

A wait runs from the wake-up, or from the switch-out if the thread stayed runnable, to the
switch-in. It includes the time that a quota held the thread. A trace without wake-ups has
only the waits after a preemption.

# OPTIONS

*--pidnss*
	A histogram for each pid namespace.

*--why*
	Split each bucket by how the slice before the wait ended; _new_ is a thread's first wait.

*-m*, *--milliseconds*; *-T*, *--timestamp*; *-P*, *--pids*; *-L*, *--tids*
	As in *cpuwhy-cpudist*(1).

The shared options are in *cpuwhy*(1). *-c* is short for *--cgroup*.

# FIELDS

They are those of *cpuwhy-cpudist*(1).

# OVERHEAD

Less than a trace without stacks, since it takes no wait sites; see
OVERHEAD in *cpuwhy*(1).

# EXAMPLE

The worker gets an idle CPU in microseconds, and waits a millisecond when gzip has it.
*cpuwhy threads --blame* tells who is behind such a second hump.

```
$ cpuwhy runqlat -t 4412 -i orders.trace
     usecs               : count    distribution
         0 -> 1          : 0        |                                        |
         2 -> 3          : 9        |**                                      |
         4 -> 7          : 27       |********                                |
         8 -> 15         : 84       |**************************              |
        16 -> 31         : 80       |*************************               |
        32 -> 63         : 100      |*******************************         |
        64 -> 127        : 0        |                                        |
       128 -> 255        : 0        |                                        |
       256 -> 511        : 48       |***************                         |
       512 -> 1023       : 124      |**************************************  |
      1024 -> 2047       : 128      |****************************************|
p50 = 49.92 us, p90 = 1.286 ms, p99 = 1.483 ms, max = 1.520 ms
```

# SEE ALSO

*cpuwhy*(1), *cpuwhy-cpudist*(1), *cpuwhy-latency*(1), *cpuwhy-threads*(1)
