#include "report/questions.h"

#define ROW struct question_row

const struct column questions_columns[] = {
    COLUMN(id, NULL, COLUMN_TEXT, "a name for it that stays"),
    COLUMN(question, "QUESTION", COLUMN_TEXT, "in words"),
    COLUMN(command, "COMMAND", COLUMN_TEXT, "the one that answers it"),
    COLUMN(lacks, "LACKS", COLUMN_TEXT, "what the trace would need; null if it has the answer"),
    {0},
};

#define SWITCHES "scheduler events"

static const struct {
    struct question_row row;
    unsigned capabilities; /* any of these will do, beside the switches */
} of_the_ledger[] = {
    {{"cpu-time", "Where did the CPU time go?", "threads", SWITCHES}},
    {{"queueing", "How long did threads wait for a CPU?", "runqlat", "wake-ups"}, SEES_WAKEUPS},
    {{"wakers", "Who kept threads asleep, and CPUs idle?", "idle", "wake-ups"}, SEES_WAKEUPS},
    {{"interrupts", "What did interrupts take?", "irqs", "interrupt entries and exits"},
     SEES_HARDIRQS | SEES_SOFTIRQS},
    {{"processes", "Which process is each thread in?", "threads", "process ids"}, SEES_PIDS},
    {{"stacks", "Where in the code did threads block?", "offcputime", "stacks"}, SEES_STACKS},
    {{"locks", "Which lock or call did they wait in?", "waits", "wait sites"}, SEES_SITES},
    {{"quotas", "Did a cgroup's quota stop them?", "threads", "throttling"}, SEES_THROTTLING},
    {{"steal", "Did a hypervisor take time?", "cpus", "readings of /proc"}, SEES_STEAL},
    {{"top", "Are top's figures right?", "cpus", "readings of /proc"}, SEES_PROCSTAT},
};

static const struct question_row of_a_profile[] = {
    {"functions", "Which functions used the CPU?", "profile", "a sampled profile"},
    {"bias", "Can that profile be believed?", "audit", "a sampled profile"},
};

question_rows questions_ask(const struct source_info *info, const struct tally *tally)
{
    question_rows rows = {0};
    /* A recording of a machine that never switched still says who ran. */
    bool has_switches = tally->events[EVENT_SWITCH] || info->strict;
    for (size_t i = 0; i < COUNT_OF(of_the_ledger); i++) {
        struct question_row row = of_the_ledger[i].row;
        if (!has_switches)
            row.lacks = SWITCHES;
        else if (!of_the_ledger[i].capabilities || info->sees & of_the_ledger[i].capabilities)
            row.lacks = NULL;
        vec_push(&rows, row);
    }
    for (size_t i = 0; i < COUNT_OF(of_a_profile); i++) {
        struct question_row row = of_a_profile[i];
        row.lacks = info->sampled_count ? NULL : row.lacks;
        vec_push(&rows, row);
    }
    return rows;
}
