#include "cli/watch_text.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/quote.h"
#include "base/units.h"
#include "cli/command.h"
#include "render/escape.h"
#include "render/text.h"

#define MOST_WORDS 16

void watch_text_line(FILE *out, const struct saving *saving)
{
    AUTO_FREE char *line = memory_printf("%s: %s: %s", saving->recording,
                                         saving->alarm.trigger->text, saving->alarm.summary);
    escape_terminal_text(out, line);
    fputc('\n', out);
}

static void put_number(FILE *out, const char *key, int64_t number)
{
    if (number == NO_VALUE)
        fprintf(out, ",\"%s\":null", key);
    else
        fprintf(out, ",\"%s\":%" PRId64, key, number);
}

static void put_text(FILE *out, const char *key, const char *text)
{
    fprintf(out, ",\"%s\":", key);
    escape_json(out, text);
}

void watch_text_json(FILE *out, const struct saving *saving)
{
    const struct alarm *alarm = &saving->alarm;
    fputs("{\"schema\":1", out);
    put_text(out, "recording", saving->recording);
    put_text(out, "explanation", saving->explanation);
    put_number(out, "start_ns", saving->start_ns);
    put_number(out, "end_ns", saving->end_ns);
    put_text(out, "trigger", alarm->trigger->text);
    put_text(out, "summary", alarm->summary);
    put_number(out, "from_ns", alarm->start_ns);
    put_number(out, "to_ns", alarm->end_ns);
    put_number(out, "value_ns", alarm->value_ns);
    put_number(out, "cpu", alarm->cpu);
    put_number(out, "tid", alarm->tid);
    put_number(out, "pid", alarm->pid);
    put_text(out, "comm", *alarm->comm ? alarm->comm : NULL);
    put_number(out, "others", saving->others);
    put_number(out, "passed_over", saving->passed_over);
    fputs("}\n", out);
}

static void put_alarm(FILE *out, const struct saving *saving)
{
    const struct alarm *alarm = &saving->alarm;
    AUTO_FREE char *text = memory_printf("%s: %s.\n", alarm->trigger->text, alarm->summary);
    time_t seconds = (time_t)((alarm->end_ns + or_zero(saving->realtime_offset_ns)) / SECOND);
    struct tm date;
    char moment[64];
    if (saving->realtime_offset_ns != NO_VALUE && gmtime_r(&seconds, &date) &&
        strftime(moment, sizeof(moment), "%F %T UTC", &date))
        memory_append(&text, "That was at %s. ", moment);
    memory_append(&text, "The recording has %s before that moment, and %s after it.",
                  units_duration(max64(0, alarm->end_ns - saving->start_ns)).text,
                  units_duration(max64(0, saving->end_ns - alarm->end_ns)).text);
    if (saving->is_cramped)
        memory_append(&text, " There was no room for more; a larger --ring helps.");
    if (saving->others)
        memory_append(&text, " Triggers fired %s more time%s in it.",
                      units_count(saving->others).text, units_plural(saving->others));
    if (saving->passed_over)
        memory_append(&text, " They fired %s time%s in the cool-down before.",
                      units_count(saving->passed_over).text, units_plural(saving->passed_over));
    fputc('\n', out);
    text_wrap(out, 0, text);
}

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
    if (!options_parse(&options, command->name, command->groups, words, error) ||
        !command->run(&options, &status, error)) {
        escape_terminal_text(stdout, error->message);
        putchar('\n');
    }
    options_free(&options);
    return cli_flush(stdout, "the explanation", error);
}

static bool show_moment(const struct saving *saving, struct error *error)
{
    const struct alarm *alarm = &saving->alarm;
    const char *path = saving->recording;
    int64_t from_ns = max64(alarm->start_ns, saving->start_ns), to_ns = alarm->end_ns;
    if (from_ns >= to_ns)
        return true;
    AUTO_FREE char *time =
        memory_printf("--time %" PRId64 ".%09" PRId64 ",%" PRId64 ".%09" PRId64, from_ns / SECOND,
                      from_ns % SECOND, to_ns / SECOND, to_ns % SECOND);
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

bool watch_text_explain(const struct saving *saving, FILE *out, struct error *error)
{
    put_alarm(out, saving);
    if (!cli_flush(out, "the explanation", error))
        return false;
    dup2(fileno(out), STDOUT_FILENO);
    dup2(fileno(out), STDERR_FILENO);
    return show_moment(saving, error) && (saving->alarm.trigger->kind == TRIGGER_FINDING ||
                                          show(&command_explain, "", saving->recording, error));
}
