#include "analysis/waits/section.h"

/* The short-lived processes of one program may sleep at a site one after another without end. */
#define MOST_SLEEPERS 1024

void section_learn(struct section *section, const struct span *span)
{
    if (section->is_shared)
        return;
    if (span->start_ns < section->last_end_ns || section->sleepers.count >= MOST_SLEEPERS) {
        section_free(section);
        *section = (struct section){.is_shared = true};
        return;
    }
    map_put(&section->sleepers, span->thread->serial)->number += span->end_ns - span->start_ns;
    section->slept_ns += span->end_ns - span->start_ns;
    section->last_end_ns = span->end_ns;
}

void section_free(struct section *section)
{
    map_free(&section->sleepers);
}
