#include "watch/trigger.h"

#include "analysis/waits/place.h"
#include "base/memory.h"
#include "base/units.h"

#define PERCENT_NS (SECOND / 100)
#define LONGEST_NS (EVENT_MAX_TIME_NS / 16)
#define WORD_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_"

static const struct measure {
    const char *name, *example;
    unsigned capabilities; /* it needs one of these, if any */
    bool is_share;
} measures[] = {
    [TRIGGER_CPU] = {"cpu", "cpu>50%", 0, true},
    [TRIGGER_IRQ] = {"irq", "irq>20%", SEES_HARDIRQS | SEES_SOFTIRQS, true},
    [TRIGGER_QUEUED] = {"queued", "queued>20ms", 0, false},
    [TRIGGER_BLOCKED] = {"blocked", "blocked>1s", 0, false},
    [TRIGGER_THROTTLED] = {"throttled", "throttled>100ms", SEES_THROTTLING, false},
};

struct parser {
    const char *text, *at;
    const char *example;
};

static bool expected(const struct parser *parser, const char *what, struct error *error)
{
    AUTO_FREE char *place = *parser->at
                                ? memory_printf("at character %d ('%s')",
                                                (int)(parser->at - parser->text) + 1, parser->at)
                                : memory_printf("at its end");
    return error_usage(error, "--when '%s': %s, expected %s; an example is --when '%s'",
                       parser->text, place, what, parser->example);
}

static void skip_spaces(struct parser *parser)
{
    parser->at += strspn(parser->at, " ");
}

static bool take_word(struct parser *parser, const char *word)
{
    const char *rest = after_prefix(parser->at, word);
    if (!rest || strspn(rest, WORD_LETTERS))
        return false;
    parser->at = rest;
    skip_spaces(parser);
    return true;
}

static bool parse_reason(struct parser *parser, struct trigger *trigger, struct error *error)
{
    for (unsigned reason = 0; reason < REASONS && !trigger->reasons; reason++)
        trigger->reasons = take_word(parser, reason_names[reason]) ? 1U << reason : 0;
    if (!trigger->reasons && take_word(parser, "any"))
        trigger->reasons = ~0U;
    parser->example = "blocked:net>1s";
    return trigger->reasons ||
           expected(parser,
                    "io, lock, memory, futex, net, pipe, poll, timer, child, parked, other or any",
                    error);
}

static bool parse_qualifier(struct parser *parser, struct trigger *trigger, struct error *error)
{
    bool is_share = measures[trigger->kind].is_share;
    if (*parser->at != ':' || !(is_share || trigger->kind == TRIGGER_BLOCKED))
        return true;
    parser->at++;
    if (!is_share)
        return parse_reason(parser, trigger, error);
    parser->example = "cpu:all>80%";
    trigger->pooled = take_word(parser, "all");
    return trigger->pooled || expected(parser, "all", error);
}

static bool parse_share(struct parser *parser, struct trigger *trigger, struct error *error)
{
    const char *rest = units_parse_decimal(parser->at, PERCENT_NS, &trigger->limit_ns);
    if (!rest || !trigger->limit_ns)
        return expected(parser, "a percentage above zero", error);
    parser->at = rest;
    skip_spaces(parser);
    if (*parser->at != '%')
        return expected(parser, "%", error);
    parser->at++;
    skip_spaces(parser);
    return !*parser->at || expected(parser, "nothing more", error);
}

/* A bare number could as well be meant as milliseconds as seconds. */
static bool parse_time(struct parser *parser, struct trigger *trigger, struct error *error)
{
    int64_t number = 0;
    const char *unit = units_parse_decimal(parser->at, SECOND, &number);
    if (!unit || !number)
        return expected(parser, "a time above zero", error);
    const char *digits = parser->at;
    parser->at = unit;
    skip_spaces(parser);
    int length = (int)strspn(parser->at, WORD_LETTERS);
    AUTO_FREE char *time =
        memory_printf("%.*s%.*s", (int)(unit - digits), digits, length, parser->at);
    if (!length || !units_parse_duration(time, &trigger->limit_ns))
        return expected(parser, "a unit such as us, ms or s", error);
    trigger->limit_ns = min64(trigger->limit_ns, LONGEST_NS);
    parser->at += length;
    skip_spaces(parser);
    return !*parser->at || expected(parser, "nothing more", error);
}

static bool parse_limit(struct parser *parser, struct trigger *trigger, struct error *error)
{
    parser->example = measures[trigger->kind].example;
    if (!parse_qualifier(parser, trigger, error))
        return false;
    if (*parser->at != '>')
        return expected(
            parser, *parser->at ? ">" : "> and a limit, which a shell takes unless it is quoted",
            error);
    parser->at++;
    skip_spaces(parser);
    return measures[trigger->kind].is_share ? parse_share(parser, trigger, error)
                                            : parse_time(parser, trigger, error);
}

static bool parse_one(const char *text, const struct finding_kind *findings,
                      struct trigger *trigger, struct error *error)
{
    struct parser parser = {text, text, "queued>20ms"};
    skip_spaces(&parser);
    for (size_t kind = 0; kind < COUNT_OF(measures); kind++) {
        trigger->kind = (enum trigger_kind)kind;
        if (take_word(&parser, measures[kind].name))
            return parse_limit(&parser, trigger, error);
    }
    trigger->kind = TRIGGER_FINDING;
    AUTO_FREE char *known = memory_printf("cpu, irq, queued, blocked, throttled or a finding's id");
    for (size_t i = 0; findings[i].id; i++) {
        if (take_word(&parser, findings[i].id)) {
            trigger->finding = &findings[i];
            parser.example = findings[i].id;
            return !*parser.at || expected(&parser, "nothing after a finding's id", error);
        }
        memory_append(&known, "%s%s%s", i ? ", " : " (", findings[i].id,
                      findings[i + 1].id ? "" : ")");
    }
    return expected(&parser, known, error);
}

static void drop_spaces(char *text)
{
    char *to = text;
    for (; *text; text++)
        if (*text != ' ')
            *to++ = *text;
    *to = '\0';
}

bool triggers_parse(struct triggers *triggers, const char *text,
                    const struct finding_kind *findings, struct error *error)
{
    AUTO_FREE char *copy = text ? memory_printf("%s", text) : NULL;
    for (char *rest = copy; rest;) {
        char *item = strsep(&rest, ",");
        struct trigger trigger = {0};
        if (!parse_one(item, findings, &trigger, error))
            return false;
        drop_spaces(item);
        trigger.text = strpool_add_text(&triggers->strings, item);
        vec_push(&triggers->list, trigger);
    }
    return true;
}

void triggers_free(struct triggers *triggers)
{
    vec_free(&triggers->list);
    strpool_free(&triggers->strings);
}

bool triggers_need_stalls(const struct triggers *triggers)
{
    vec_each (trigger, &triggers->list)
        if (trigger_needs_stalls(trigger))
            return true;
    return false;
}

bool triggers_have(const struct triggers *triggers, enum trigger_kind kind)
{
    vec_each (trigger, &triggers->list)
        if (trigger->kind == kind)
            return true;
    return false;
}

/* A file may show only later what it has, so only a live source is held to its sights. */
bool triggers_check(const struct triggers *triggers, const struct source_info *info,
                    const struct scope *scope, struct error *error)
{
    vec_each (trigger, &triggers->list) {
        if (trigger->kind >= COUNT_OF(measures))
            continue;
        const struct measure *measure = &measures[trigger->kind];
        bool sums_cpus =
            trigger->kind == TRIGGER_CPU && !trigger->pooled && scope_limits_threads(scope);
        if (measure->is_share && trigger->limit_ns >= SECOND && !sums_cpus)
            return error_usage(error,
                               "--when '%s' could never fire, since a CPU has only 100%%; an "
                               "example is --when '%s'",
                               trigger->text, measure->example);
        if (measure->capabilities && !(info->sees & measure->capabilities) &&
            !strcmp(info->format, "live"))
            return error_set(error,
                             "--when '%s' could never fire, since the %s back end cannot see "
                             "that; `cpuwhy doctor` tells how to get more",
                             trigger->text, info->backend);
    }
    return true;
}

static unsigned capabilities_of(const struct trigger *trigger)
{
    if (trigger->kind == TRIGGER_BLOCKED)
        return trigger->reasons == ~0U ? 0 : SEES_REASONS;
    return trigger->finding ? trigger->finding->capabilities : measures[trigger->kind].capabilities;
}

void triggers_warn(const struct triggers *triggers, const struct source_info *info,
                   void (*warn)(const char *message))
{
    vec_each (trigger, &triggers->list) {
        unsigned capabilities = capabilities_of(trigger);
        bool lacks_profile =
            trigger->finding && trigger->finding->needs_profile && !info->sampled_count;
        if (!lacks_profile && (!capabilities || info->sees & capabilities))
            continue;
        AUTO_FREE char *message = memory_printf("--when '%s' ", trigger->text);
        if (capabilities == SEES_REASONS)
            memory_append(
                &message,
                "misses most of what it is for, since this trace does not tell why a thread "
                "sleeps; that takes the bpf back end, or perf with --stacks auto");
        else
            memory_append(&message, "cannot fire, since this trace has no %s",
                          lacks_profile ? "profile" : "sign of what it looks for");
        warn(message);
    }
}
