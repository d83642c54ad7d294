#include "cli/watch_explain.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/quote.h"
#include "base/units.h"
#include "cli/parser.h"
#include "render/escape.h"
#include "watch/incident.h"

#define MOST_WORDS 16

/* `flags` are separated by spaces. */
static bool show(const struct command *command, const char *flags, const char *recording,
                 struct error *error)
{
    AUTO_FREE char *path = quote_for_shell(recording);
    AUTO_FREE char *line =
        memory_printf("$ cpuwhy %s%s%s -i %s", command->name, *flags ? " " : "", flags, path);
    putchar('\n');
    escape_terminal_text(stdout, line);
    putchar('\n');

    AUTO_FREE char *copy = memory_printf("%s", flags);
    char *words[MOST_WORDS] = {(char *)"-i", (char *)recording};
    size_t count = 2;
    for (char *rest = copy; rest && *rest;)
        words[count++] = strsep(&rest, " ");
    struct options options = {0};
    int status = STATUS_DONE;
    /* One question that the recording cannot answer leaves the others standing. */
    if (!parser_run(&options, command, words, error) || !command->run(&options, &status, error)) {
        escape_terminal_text(stdout, error->message);
        putchar('\n');
    }
    options_free(&options);
    return cli_flush(stdout, "the explanation", error);
}

/* A turn begins before the wait that fired, and its thread's habit shows in the rest. */
static bool show_stalls(const struct saving *saving, struct error *error)
{
    const struct alarm *alarm = &saving->alarm;
    const struct trigger *trigger = alarm->trigger;
    bool is_wait = trigger->kind == TRIGGER_QUEUED || trigger->kind == TRIGGER_BLOCKED;
    if (!is_wait && trigger->kind != TRIGGER_THROTTLED && !trigger_needs_stalls(trigger))
        return true;
    AUTO_FREE char *flags = memory_printf("-t %" PRId64, alarm->tid);
    if (is_wait && trigger->limit_ns)
        memory_append(&flags, " --over %s", units_seconds(trigger->limit_ns).text);
    return show(&command_stalls, flags, saving->recording, error);
}

static bool show_moment(const struct saving *saving, struct error *error)
{
    const struct alarm *alarm = &saving->alarm;
    const char *path = saving->recording;
    int64_t from_ns = max64(alarm->start_ns, saving->start_ns), to_ns = alarm->end_ns;
    if (from_ns >= to_ns)
        return true;
    /* --time leaves out its end, and the event there tells who ended a wait. */
    to_ns += alarm->trigger->kind == TRIGGER_BLOCKED || alarm->trigger->kind == TRIGGER_QUEUED;
    AUTO_FREE char *time =
        memory_printf("--time %s,%s", units_seconds(from_ns).text, units_seconds(to_ns).text);
    AUTO_FREE char *thread = memory_printf("-t %" PRId64 " %s", alarm->tid, time);
    AUTO_FREE char *blame = memory_printf("--blame %s", thread);
    AUTO_FREE char *cpu = alarm->cpu == NO_VALUE
                              ? memory_printf("%s", time)
                              : memory_printf("-C %" PRId64 " %s", alarm->cpu, time);
    AUTO_FREE char *busiest = memory_printf("--limit 5 %s", cpu);
    switch (alarm->trigger->kind) {
    case TRIGGER_CPU:
        return show(&command_threads, busiest, path, error) &&
               show(&command_profile, busiest, path, error);
    case TRIGGER_IRQ:
        return show(&command_irqs, cpu, path, error);
    case TRIGGER_QUEUED:
        return show(&command_threads, blame, path, error);
    case TRIGGER_BLOCKED:
        return show(&command_waits, thread, path, error);
    case TRIGGER_THROTTLED:
        return show(&command_explain, thread, path, error);
    default:
        return show(&command_explain, time, path, error);
    }
}

bool watch_explain(void *user, const struct saving *saving, FILE *out, struct error *error)
{
    incident_prose(out, saving);
    if (!cli_flush(out, "the explanation", error))
        return false;
    dup2(fileno(out), STDOUT_FILENO);
    dup2(fileno(out), STDERR_FILENO);
    return show_moment(saving, error) && show_stalls(saving, error) &&
           (saving->alarm.trigger->kind == TRIGGER_FINDING ||
            show(&command_explain, "", saving->recording, error));
}
