#include "export/sql_schema.h"

/* Not a join, since SQLite would have to copy out all of such a view on the right of a LEFT JOIN.
 */
#define OF_KIND(column) "(SELECT " #column " FROM kinds WHERE id = kind_id) AS " #column
#define TIMES "start_ns, start_ns + duration_ns AS end_ns, duration_ns"

/* clang-format off */
const char sql_schema[] =
    "PRAGMA user_version = 1;"
    "CREATE TABLE trace (key TEXT PRIMARY KEY, value);"
    "CREATE TABLE cpus (cpu INTEGER PRIMARY KEY, wall_ns INTEGER, task_ns INTEGER,"
    " hardirq_ns INTEGER, softirq_ns INTEGER, idle_ns INTEGER, unknown_ns INTEGER,"
    " steal_ns INTEGER, switches INTEGER);"
    "CREATE TABLE threads (id INTEGER PRIMARY KEY, tid INTEGER, pid INTEGER, comm TEXT,"
    " program TEXT, cgroup TEXT, start_ns INTEGER, end_ns INTEGER, in_scope INTEGER,"
    " wall_ns INTEGER, running_ns INTEGER, interrupted_ns INTEGER, queued_ns INTEGER,"
    " throttled_ns INTEGER, blocked_ns INTEGER, unknown_ns INTEGER, slices INTEGER,"
    " preemptions INTEGER, migrations INTEGER, ppid INTEGER);"
    "CREATE TABLE stacks (id INTEGER PRIMARY KEY, function TEXT, folded TEXT);"
    "CREATE TABLE frames (stack_id INTEGER REFERENCES stacks, depth INTEGER, symbol TEXT,"
    " image TEXT, line TEXT, is_kernel INTEGER, kind TEXT, PRIMARY KEY (stack_id, depth));"

    "CREATE TABLE kinds (id INTEGER PRIMARY KEY, state TEXT, ended_by TEXT, reason TEXT, call TEXT,"
    " object TEXT, stack_id INTEGER REFERENCES stacks, waker_irq TEXT, comm TEXT, kind TEXT,"
    " number INTEGER, name TEXT, is_last INTEGER);"

    "CREATE TABLE interval_rows (thread_id INTEGER REFERENCES threads, start_ns INTEGER,"
    " tie INTEGER, duration_ns INTEGER, kind_id INTEGER REFERENCES kinds, interrupted_ns INTEGER,"
    " waker_id INTEGER REFERENCES threads, cpu INTEGER,"
    " PRIMARY KEY (thread_id, start_ns, tie)) WITHOUT ROWID;"
    "CREATE VIEW intervals AS SELECT thread_id, " TIMES ", " OF_KIND(state) ", cpu,"
    " interrupted_ns, " OF_KIND(ended_by) ", " OF_KIND(reason) ", " OF_KIND(call) ", "
    OF_KIND(object) ", " OF_KIND(stack_id) ", waker_id, " OF_KIND(waker_irq) " FROM interval_rows;"

    "CREATE TABLE cpu_interval_rows (cpu INTEGER REFERENCES cpus, start_ns INTEGER, tie INTEGER,"
    " duration_ns INTEGER, kind_id INTEGER REFERENCES kinds, irq_ns INTEGER,"
    " thread_id INTEGER REFERENCES threads, PRIMARY KEY (cpu, start_ns, tie)) WITHOUT ROWID;"
    "CREATE VIEW cpu_intervals AS SELECT cpu, " TIMES ", " OF_KIND(state) ", thread_id, irq_ns"
    " FROM cpu_interval_rows;"

    "CREATE TABLE interrupt_rows (cpu INTEGER REFERENCES cpus, start_ns INTEGER,"
    " duration_ns INTEGER, kind_id INTEGER REFERENCES kinds, thread_id INTEGER REFERENCES threads);"
    "CREATE VIEW interrupts AS SELECT cpu, " TIMES ", " OF_KIND(kind) ", " OF_KIND(number) ", "
    OF_KIND(name) ", thread_id, " OF_KIND(is_last) " FROM interrupt_rows;"

    "CREATE TABLE stack_time_rows (tid INTEGER, pid INTEGER, kind_id INTEGER REFERENCES kinds,"
    " time_ns INTEGER, inferred_ns INTEGER);"
    "CREATE VIEW stack_times AS SELECT tid, pid, " OF_KIND(comm) ", " OF_KIND(state) ", "
    OF_KIND(stack_id) ", time_ns, inferred_ns FROM stack_time_rows;";
/* clang-format on */
