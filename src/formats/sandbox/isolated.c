#include "formats/sandbox/isolated.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "formats/translator.h"

#define BATCH_EVENTS 8192

struct isolated {
    struct source source;
    struct isolation isolation;
    struct translator translator;
    struct notes *notes;
    FILE *letters;
    pid_t child; /* 0 once it has been waited for */
    bool is_described;
    char texts[4][CHILD_CHANNEL_MOST_TEXT + 1];
};

/* Nothing from the child is trusted, not even to end its strings. */
#define NOTED(isolated, member) \
    noted(isolated, (isolated)->notes->member, sizeof((isolated)->notes->member))

static const char *noted(struct isolated *isolated, const char *text, size_t size)
{
    return *text ? strpool_add(&isolated->source.strings, text, size) : NULL;
}

static void describe(struct isolated *isolated)
{
    const struct notes *notes = isolated->notes;
    struct source_info *info = &isolated->source.info;
    info->hostname = NOTED(isolated, hostname);
    info->kernel = NOTED(isolated, kernel);
    info->arch = NOTED(isolated, arch);
    info->backend = NOTED(isolated, backend);
    info->version = notes->version;
    if (notes->realtime_offset_ns > 0 && notes->realtime_offset_ns <= EVENT_MAX_TIME_NS)
        info->realtime_offset_ns = notes->realtime_offset_ns;
    isolated->translator.lacks_switches = !notes->has_switches;
    for (int class = IRQ_DEVICE; class <= IRQ_SOFT; class ++)
        isolated->translator.lacks_exits[class] = !notes->has_exits[class];
    isolated->is_described = true;
}

static bool makes_sense(const struct tracepoint *point)
{
    int64_t most = point->kind == TRACEPOINT_LOSS ? EVENT_MAX_LOST : INT32_MAX;
    return (unsigned)point->kind < TRACEPOINT_KINDS && (unsigned)point->class <= IRQ_SOFT &&
           (unsigned)point->context <= WAKER_SOFTIRQ && (unsigned)point->cpu < EVENT_MAX_CPUS &&
           point->time_ns >= 0 && point->time_ns <= EVENT_MAX_TIME_NS && point->task.tid >= 0 &&
           point->prev.tid >= 0 && point->number >= -1 && point->number <= most;
}

static bool receive(struct isolated *isolated, struct tracepoint *point)
{
    if (fread_unlocked(point, sizeof(*point), 1, isolated->letters) != 1)
        return false;
    struct text *texts[] = LETTER_TEXTS(*point);
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        if (!texts[i]->start) {
            texts[i]->length = 0;
            continue;
        }
        if (texts[i]->length > CHILD_CHANNEL_MOST_TEXT ||
            fread_unlocked(isolated->texts[i], texts[i]->length + 1, 1, isolated->letters) != 1)
            return false;
        isolated->texts[i][texts[i]->length] = '\0';
        texts[i]->start = isolated->texts[i];
    }
    point->stack = NULL;
    return makes_sense(point);
}

/* Returns the signal that ended it, or 0. */
static int end_child(struct isolated *isolated)
{
    int status = 0;
    if (!feof(isolated->letters))
        kill(isolated->child, SIGKILL);
    while (waitpid(isolated->child, &status, 0) < 0 && errno == EINTR)
        continue;
    isolated->child = 0;
    return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}

static char *describe_damage(struct isolated *isolated, int signal)
{
    const struct isolation *isolation = &isolated->isolation;
    const char *part = NOTED(isolated, part);
    const char *cause = isolated->notes->delivery ? NOTED(isolated, cause) : NULL;
    char *text = memory_printf("%s%s%s is cut off or damaged", isolation->name, part ? "/" : "",
                               part ? part : "");
    if (cause)
        memory_append(&text, ": %s", cause);
    else
        memory_append(&text, ": %s %s on it", isolation->library,
                      signal == SIGPROF ? "makes no progress" : "crashes, or runs out of memory,");
    return text;
}

static bool conclude(struct isolated *isolated, struct error *error)
{
    struct source *source = &isolated->source;
    const char *name = isolated->isolation.name;
    bool is_drained = feof(isolated->letters);
    int signal = end_child(isolated);
    const struct notes *notes = isolated->notes;
    if (notes->delivery == DELIVERY_REFUSED)
        return error_set(error, "%s%.*s", name, (int)sizeof(notes->cause), notes->cause);
    source->info.damaged_parts += min64(max64(0, notes->damaged_parts), EVENT_MAX_LOST);
    source->info.truncated = notes->truncated;
    if (notes->delivery != DELIVERY_WHOLE || !is_drained || signal) {
        AUTO_FREE char *damage = describe_damage(isolated, signal);
        source->info.truncated = true;
        source_warn(source, "%s; this is what it holds before that", damage);
    }
    if (*notes->warning)
        source_warn(source, "%s", NOTED(isolated, warning));
    if (!isolated->is_described)
        describe(isolated);
    return translator_conclude(&isolated->translator, name, isolated->isolation.wanted, error);
}

static void note_impossible_switch(struct isolated *isolated, const struct tracepoint *point)
{
    isolated->source.info.damaged_parts++;
    source_warn(&isolated->source,
                "%s: a switch on CPU %d at %" PRId64 " ns is damaged, and counts as a lost event",
                isolated->isolation.name, point->cpu, point->time_ns);
}

static bool isolated_read(struct source *source, struct batch *batch, struct error *error)
{
    struct isolated *isolated = (struct isolated *)source;
    struct translator *translator = &isolated->translator;
    struct tracepoint point;
    bool goes_on = true;
    translator->events.count = 0;
    while (translator->events.count < BATCH_EVENTS && (goes_on = receive(isolated, &point))) {
        if (!isolated->is_described)
            describe(isolated);
        if (!translator_feed(translator, &point))
            note_impossible_switch(isolated, &point);
    }
    if (!goes_on && !conclude(isolated, error))
        return false;
    *batch = (struct batch){translator->events.items, translator->events.count, translator->time_ns,
                            !goes_on};
    return true;
}

static void isolated_destroy(struct source *source)
{
    struct isolated *isolated = (struct isolated *)source;
    if (isolated->child > 0)
        end_child(isolated);
    if (isolated->letters)
        fclose(isolated->letters);
    if (isolated->notes != MAP_FAILED)
        munmap(isolated->notes, sizeof(*isolated->notes));
    translator_free(&isolated->translator);
}

static bool start_child(struct isolated *isolated)
{
    const struct isolation *isolation = &isolated->isolation;
    int ends[2];
    isolated->notes = mmap(NULL, sizeof(*isolated->notes), PROT_READ | PROT_WRITE,
                           MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (isolated->notes == MAP_FAILED || pipe2(ends, O_CLOEXEC) != 0)
        return false;
    *isolated->notes = (struct notes){.version = NO_VALUE};
    isolated->child = fork();
    if (isolated->child == 0) {
        close(ends[0]);
        child_channel_run(isolated->notes, ends[1], isolation->size, isolation->read,
                          isolation->subject);
    }
    close(ends[1]);
    isolated->letters = fdopen(ends[0], "r");
    return isolated->child > 0;
}

struct source *isolated_create(const struct isolation *isolation, struct error *error)
{
    struct isolated *isolated = NEW(struct isolated);
    source_init(&isolated->source, isolation->format);
    isolated->source.read = isolated_read;
    isolated->source.destroy = isolated_destroy;
    isolated->isolation = *isolation;
    isolated->translator.source = &isolated->source;
    isolated->translator.doubts_ids = true;
    if (start_child(isolated))
        return &isolated->source;
    error_set(error, "cannot start a process to read %s: %s", isolation->name, strerror(errno));
    source_close(&isolated->source);
    return NULL;
}
