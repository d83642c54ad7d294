#include "render/text/text_mismatch.h"

#include <inttypes.h>
#include <math.h>

#include "base/memory.h"
#include "base/units.h"
#include "render/text/text.h"

static char *word_cause(const struct mismatch *mismatch, bool is_cpu)
{
    struct phrase share = units_percent(mismatch->cause_share);
    switch (mismatch->cause) {
    case MISMATCH_UNKNOWN:
        return memory_printf("The trace cannot vouch for %s of the time, which is in UNKNOWN and "
                             "not in our figure.",
                             share.text);
    case MISMATCH_ROUNDING:
        return memory_printf(
            "/proc counts in steps of 10 ms, which is coarse for so short a time.");
    case MISMATCH_READINGS:
        return memory_printf("The readings of /proc are not of quite the same stretch of time.");
    case MISMATCH_STEAL:
        return memory_printf("The hypervisor took %s of a CPU. Our figure includes what was taken "
                             "from a running thread; %s.",
                             share.text,
                             is_cpu ? "top shows it apart, as st" : "the kernel's leaves that out");
    case MISMATCH_INTERRUPTS:
        return memory_printf(is_cpu ? "Interrupts took %s that /proc/stat does not count as busy."
                                    : "Interrupts took %s while it ran, which this kernel does not "
                                      "charge to it. RUNNING is its time without them.",
                             share.text);
    case MISMATCH_WAKEUPS:
        return memory_printf(
            "The kernel starts to charge a thread when it is woken on an idle CPU. "
            "We count the time until it runs as QUEUED.");
    default:
        return memory_printf(
            is_cpu
                ? "The kernel does not time a CPU's work. It only looks at each timer tick, so it "
                  "misses some short runs and counts others as a whole tick. BUSY is measured."
                : "Neither interrupts, steal nor unknown time account for that. A kernel without "
                  "a fine scheduler clock charges a thread by whole timer ticks.");
    }
}

/* Keeps the largest of each cause. */
static void note(const struct page *page, bool is_cpu, struct mismatch mismatch,
                 const char *subject)
{
    struct mismatch_note *kept = &page->mismatches->notes[is_cpu][mismatch.cause];
    if (!kept->count++ ||
        fabs(mismatch.claimed - mismatch.ours) > fabs(kept->worst.claimed - kept->worst.ours)) {
        char stamp[32] = "";
        if (page->in_series)
            text_stamp(page, stamp);
        kept->worst = mismatch;
        snprintf(kept->subject, sizeof(kept->subject), "%s%s%s", subject, *stamp ? " at " : "",
                 stamp);
    }
}

void text_mismatch_note_cpus(const struct page *page, const struct table *cpus)
{
    for (size_t i = 0; i < cpus->count; i++) {
        const struct cpu_row *row = table_row(cpus, i);
        struct mismatch mismatch = mismatch_of_cpu(row);
        if (mismatch.cause == MISMATCH_NONE)
            continue;
        AUTO_FREE char *subject = memory_printf("CPU %" PRId64, row->cpu);
        note(page, true, mismatch, subject);
    }
}

void text_mismatch_note_threads(const struct page *page, const struct table *threads)
{
    for (size_t i = 0; i < threads->count; i++) {
        const struct thread_row *row = table_row(threads, i);
        struct mismatch mismatch = mismatch_of_thread(row);
        if (mismatch.cause == MISMATCH_NONE)
            continue;
        AUTO_FREE char *subject = memory_printf("%s", row->comm ? row->comm : "a group of threads");
        int64_t id = row->tid != NO_VALUE ? row->tid : row->pid;
        if (id != NO_VALUE)
            memory_append(&subject, "[%" PRId64 "]", id);
        note(page, false, mismatch, subject);
    }
}

static char *word_note(const struct mismatch_note *note, bool is_cpu)
{
    AUTO_FREE char *cause = word_cause(&note->worst, is_cpu);
    char *text =
        memory_printf("For %s, top and %s say %s where we say %s. %s", note->subject,
                      is_cpu ? "mpstat" : "pidstat", units_percent(note->worst.claimed).text,
                      units_percent(note->worst.ours).text, cause);
    if (note->count > 1)
        memory_append(&text, " The same goes for %s more row%s.", units_count(note->count - 1).text,
                      units_plural(note->count - 1));
    return text;
}

char *text_mismatch_take(struct mismatch_notes *notes)
{
    for (int is_cpu = 1; is_cpu >= 0; is_cpu--) {
        for (enum mismatch_cause cause = 0; cause < MISMATCH_CAUSES; cause++) {
            struct mismatch_note note = notes->notes[is_cpu][cause];
            notes->notes[is_cpu][cause].count = 0;
            if (note.count)
                return word_note(&note, is_cpu);
        }
    }
    return NULL;
}

void render_text_mismatches(const struct page *page)
{
    for (char *text = NULL; (text = text_mismatch_take(page->mismatches)); free(text)) {
        fputc('\n', page->out);
        text_wrap(page->out, 0, text);
    }
}

void text_mismatches(const struct page *page)
{
    if (!page->in_series)
        render_text_mismatches(page);
}
