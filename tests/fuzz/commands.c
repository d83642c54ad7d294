#include "commands.h"

#include "base/memory.h"
#include "cli/parser.h"
#include "fuzz.h"
#include "report/cpus.h"
#include "report/threads.h"

#define MOST_WORDS 12

struct line {
    const struct command *command;
    const char *words;
};

static void check_terms(int64_t wall_ns, const int64_t *terms, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        FUZZ_REQUIRE(or_zero(terms[i]) >= 0 && or_zero(terms[i]) <= wall_ns);
        wall_ns -= or_zero(terms[i]);
    }
    FUZZ_REQUIRE(wall_ns == 0);
}

static void check_cpus(void *user, const struct report *report, const struct period *period)
{
    for (size_t i = 0; i < report->tables[0].count; i++) {
        const struct cpu_row *row = table_row(&report->tables[0], i);
        const int64_t terms[] = {row->task_ns, row->hardirq_ns, row->softirq_ns, row->idle_ns,
                                 row->unknown_ns};
        FUZZ_REQUIRE(row->wall_ns == period->end_ns - period->start_ns);
        check_terms(row->wall_ns, terms, COUNT_OF(terms));
    }
}

static void check_threads(void *user, const struct report *report, const struct period *period)
{
    for (size_t i = 0; i < report->tables[THREADS_ROWS].count; i++) {
        const struct thread_row *row = table_row(&report->tables[THREADS_ROWS], i);
        const int64_t terms[] = {row->running_ns,   row->interrupted_ns, row->queued_ns,
                                 row->throttled_ns, row->blocked_ns,     row->unknown_ns};
        FUZZ_REQUIRE(row->wall_ns <= period->end_ns - period->start_ns);
        check_terms(row->wall_ns, terms, COUNT_OF(terms));
    }
}

static struct report *create_cpus(const struct options *options,
                                  const struct analysis_context *context)
{
    return cpus_report_create(context);
}

static struct report *create_threads(const struct options *options,
                                     const struct analysis_context *context)
{
    return threads_report_create(context, &(struct threads_options){0});
}

static bool run_sums(struct options *options, int *status, struct error *error)
{
    const struct view cpus = {.create = create_cpus, .seen = check_cpus, .silent = true};
    const struct view threads = {.create = create_threads, .seen = check_threads, .silent = true};
    return view_run(&cpus, options, NULL, error) && view_run(&threads, options, NULL, error);
}

static const struct command command_sums = {
    .name = "(the ledger's two sums)", .groups = OPTIONS_OF_A_REPORT, .run = run_sums};

/* Intervals come with -d, since a trace of a few bytes can span years. */
static const struct line reports[] = {
    {&command_sums, ""},
    {&command_explain, ""},
    {&command_explain, "--json"},
    {&command_whatif, ""},
    {&command_profile, "-g"},
    {&command_audit, ""},
    {&command_waits, ""},
    {&command_idle, ""},
    {&command_timehist, "-S -w -M -n -V -P --state --show-prio"},
    {&command_sums, "--interval 7ms -d 50ms"},
    {&command_info, ""},
    {&command_cpus, ""},
    {&command_threads, "--blame"},
    {&command_threads, "--by role --csv"},
    {&command_threads, "--path -t 11"},
    {&command_irqs, "--per-cpu"},
    {&command_cpudist, "-e -L --why"},
    {&command_runqlat, "-P --json"},
    {&command_offcputime, ""},
    {&command_timehist, "-I -S"},
    {&command_latency, ""},
    {&command_profile, "--wall"},
    {&command_profile, "--lines --json"},
    {&command_waits, "--json --time +1ms,+9ms -C 0"},
    {&command_diff, "--time +0,+5ms --time +5ms,"},
    {&command_whatif, "--json --faster 11=3 --cpus 1"},
    {&command_record, "-o /dev/null"},
};

static const struct line options_with_values[] = {
    {&command_threads, "--time"},
    {&command_threads, "-d"},
    {&command_threads, "-p"},
    {&command_threads, "-t"},
    {&command_threads, "-C"},
    {&command_threads, "--cgroup"},
    {&command_threads, "--sort"},
    {&command_threads, "--limit"},
    {&command_cpus, "-d 20ns --interval"},
    {&command_timehist, "--prio"},
    {&command_timehist, "--max-stack"},
    {&command_latency, "--sort"},
    {&command_offcputime, "-m"},
    {&command_offcputime, "-M"},
    {&command_offcputime, "--state"},
    {&command_profile, "-e"},
    {&command_audit, "--cpu-time"},
    {&command_diff, "--time +0,+5ms --time"},
    {&command_whatif, "--without"},
    {&command_whatif, "--faster"},
    {&command_whatif, "--cpus"},
};

static void run(const struct line *line, const char *path, const char *value)
{
    const struct command *command = line->command;
    AUTO_FREE char *text =
        memory_printf("%s %s %s", command == &command_diff ? "" : "-i", path, line->words);
    fprintf(stderr, "cpuwhy %s %s %s\n", command->name, text, value ? value : "");
    char *words[MOST_WORDS + 2] = {0}, *rest = NULL;
    size_t count = 0;
    for (char *word = strtok_r(text, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        FUZZ_REQUIRE(count < MOST_WORDS);
        words[count++] = word;
    }
    words[count] = (char *)value;

    struct options options = {0};
    struct error error;
    int status = STATUS_DONE;
    if (!parser_run(&options, command, words, &error) || !command->run(&options, &status, &error)) {
        FUZZ_REQUIRE(*error.message && (value || !error.usage));
        cli_say(error.message);
    }
    fflush(stdout);
    options_free(&options);
}

void commands_read(const void *file, size_t size, unsigned choice)
{
    run(&reports[choice % COUNT_OF(reports)], fuzz_save(file, size), NULL);
}

void commands_try_value(const void *file, size_t size, unsigned choice, const char *value)
{
    run(&options_with_values[choice % COUNT_OF(options_with_values)], fuzz_save(file, size), value);
}
