#include "formats/perf/perf_command.h"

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

/* How many letters of flags that take no value come first in a bundle, as `g` does in -gF. */
static size_t count_bundled(const char *word)
{
    return word[0] == '-' ? strspn(word + 1, "abdgiBNnPqRsTvW") : 0;
}

/* What follows `option` in `word`, or NULL. */
static const char *after_option(const char *word, const char *option)
{
    if (option[1] == '-' || word[0] != '-')
        return after_prefix(word, option);
    return after_prefix(word + 1 + count_bundled(word), option + 1);
}

bool perf_command_narrows(const struct perf_header *header)
{
    static const char *const options[] = {"-D", "--delay", "--control", "-G", "--cgroup",
                                          "-C", "--cpu",   "--filter",  "-u", "--uid"};
    for (size_t i = 0, count = count_options(&header->command); i < count; i++)
        for (size_t j = 0; j < COUNT_OF(options); j++)
            if (after_option(header->command.items[i], options[j]))
                return true;
    return false;
}

/* How many words at `words` set the event's rate. The value has to match, so that the -c of a
 * program that perf ran is left alone; but perf lowers a frequency that is above the limit. */
static size_t rate_words(const char *const *words, size_t left, uint64_t interval)
{
    static const char *const options[] = {"-F", "--freq", "-f", "-c", "--count"};
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        const char *rest = after_option(words[0], options[i]);
        if (!rest || (!*rest && left < 2))
            continue;
        const char *value = *rest ? rest + (*rest == '=') : words[1];
        uint64_t number = strtoull(value, NULL, 0);
        if (number == interval || (i < 2 && (number > interval || strcmp(value, "max") == 0)))
            return *rest ? 1 : 2;
    }
    return 0;
}

static bool has_rate_term(const perf_texts *words)
{
    for (size_t i = 0, count = count_options(words); i < count; i++) {
        const char *terms = strchr(words->items[i], '/');
        if (terms && (strstr(terms, "freq=") || strstr(terms, "period=")))
            return true;
    }
    return false;
}

static void put_word(bytes *line, const char *word, size_t length)
{
    vec_push(line, ' ');
    bytes_put(line, word, length);
}

void perf_command_split(const struct perf_header *header, struct sampled_event *event)
{
    const perf_texts *words = &header->command;
    if (words->count < 2 || strcmp(words->items[1], "record") != 0) {
        event->before_rate = "perf record -F ";
        event->after_rate = " --switch-events -- PROGRAM";
        return;
    }
    if (has_rate_term(words))
        return;

    bytes rest = {0};
    size_t options = count_options(words);
    for (size_t i = 2; i < words->count;) {
        size_t skipped =
            i < options ? rate_words(words->items + i, options - i, (uint64_t)event->interval) : 0;
        AUTO_FREE char *word = quote_for_shell(words->items[i]);
        if (!skipped)
            put_word(&rest, word, strlen(word));
        else if (count_bundled(word))
            put_word(&rest, word, 1 + count_bundled(word));
        i += skipped ? skipped : 1;
    }
    event->before_rate =
        strstr(words->items[0], "simpleperf") ? "simpleperf record -f " : "perf record -F ";
    vec_push(&rest, 0);
    event->after_rate = strpool_add_text(&header->source->strings, (const char *)rest.items);
    vec_free(&rest);
}
