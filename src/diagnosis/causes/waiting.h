/* What the rules about waits share: folding a lock's waiters into what its holder waits for, and
 * words for a site. */
#pragma once

#include "diagnosis/finding.h"

/* A lock is only a symptom if this share of its waiting comes down to I/O, or to a quota. */
#define SYMPTOM_SHARE 0.3

#define site_each(site, survey) \
    for (const struct site_row *(site) = (survey)->sites; \
         (site) && (site) < (survey)->sites + (survey)->site_count; (site)++)

/* The time that threads waited for locks whose chains came down to `outcome`. */
int64_t waiting_folded_ns(const struct survey *survey, enum outcome outcome);
/* Critical if the scope lost far more time than it ran. */
enum severity waiting_severity(const struct survey *survey, int64_t lost_ns);

/* Sets the subject to the site's process and the thread that waits there most. */
void waiting_subject(struct finding *finding, const struct site_row *site);
/* "mariadbd[812]"; the caller frees it. */
char *waiting_process(const struct site_row *site);
/* Adds a sentence with the program's own functions in its stack, and the stack to the evidence. */
void waiting_say_stack(struct finding *finding, const struct site_row *site);
/* Suggests `cpuwhy waits` for its process. */
void waiting_suggest(struct finding *finding, const struct survey *survey,
                     const struct site_row *site);
