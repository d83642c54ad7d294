#include "audit/recorder.h"

#include "base/memory.h"
#include "base/quote.h"
#include "base/util.h"

/* perf's own options end at `--`, if not sooner. */
static size_t count_options(const perf_texts *words)
{
    size_t count = 0;
    while (count < words->count && strcmp(words->items[count], "--") != 0)
        count++;
    return count;
}

bool recorder_narrows(const struct perf_header *header)
{
    static const char *const options[] = {"-D", "--delay", "--control", "-G", "--cgroup",
                                          "-C", "--cpu",   "--filter",  "-u", "--uid"};
    for (size_t i = 0, count = count_options(&header->command); i < count; i++)
        for (size_t j = 0; j < COUNT_OF(options); j++)
            if (after_prefix(header->command.items[i], options[j]))
                return true;
    return false;
}

/* How many words at `words` set the layout's rate. The value has to match, so that the -c of a
 * program that perf ran is left alone. */
static size_t rate_words(const char *const *words, size_t left, const struct perf_layout *layout)
{
    static const char *const options[] = {"-F", "-f", "-c", "--freq", "--count"};
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        const char *rest = after_prefix(words[0], options[i]);
        if (!rest || (!*rest && left < 2))
            continue;
        const char *value = *rest ? rest + (*rest == '=') : words[1];
        if (strtoull(value, NULL, 0) == layout->interval || strcmp(value, "max") == 0)
            return *rest ? 1 : 2;
    }
    return 0;
}

char *recorder_at_rate(const struct perf_header *header, const struct perf_layout *layout,
                       int64_t hz)
{
    const perf_texts *words = &header->command;
    if (words->count < 2 || strcmp(words->items[1], "record") != 0)
        return memory_printf("perf record -F %lld --switch-events -- PROGRAM", (long long)hz);

    bool is_simpleperf = strstr(words->items[0], "simpleperf") != NULL;
    char *command = memory_printf(
        "%s %lld", is_simpleperf ? "simpleperf record -f" : "perf record -F", (long long)hz);
    size_t options = count_options(words);
    for (size_t i = 2; i < words->count;) {
        size_t skipped = i < options ? rate_words(words->items + i, options - i, layout) : 0;
        AUTO_FREE char *word = quote_for_shell(words->items[i]);
        if (!skipped)
            memory_append(&command, " %s", word);
        i += skipped ? skipped : 1;
    }
    return command;
}
