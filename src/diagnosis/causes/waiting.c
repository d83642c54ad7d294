#include "diagnosis/causes/waiting.h"

#include <inttypes.h>

#define CRITICAL_RATIO 2.5
#define FUNCTIONS_SHOWN 5

int64_t waiting_folded_ns(const struct survey *survey, enum outcome outcome)
{
    double folded_ns = 0;
    site_each (site, survey)
        if (site->code == REASON_LOCK)
            folded_ns += site->outcome_shares[outcome] * (double)site->blocked_ns;
    return (int64_t)folded_ns;
}

/* A program that hardly runs has lost much only if whole threads stand still. */
enum severity waiting_severity(const struct survey *survey, int64_t lost_ns)
{
    return ratio(lost_ns, max64(survey->scoped_on_cpu_ns, survey->wall_ns)) >= CRITICAL_RATIO
               ? SEVERITY_CRITICAL
               : SEVERITY_WARNING;
}

void waiting_subject(struct finding *finding, const struct site_row *site)
{
    finding_about_thread(finding, site->link ? &site->link->who
                                             : &(struct identity){NO_VALUE, site->pid, site->comm});
}

char *waiting_process(const struct site_row *site)
{
    if (site->pid == NO_VALUE)
        return memory_printf("%s", site->comm ? site->comm : "a program");
    return memory_printf("%s",
                         finding_name(&(struct identity){site->pid, site->pid, site->comm}).text);
}

void waiting_say_stack(struct finding *finding, const struct site_row *site)
{
    const struct stack_view *view = &site->view;

    for (size_t i = 0; i < view->labels.count; i++)
        memory_append(&finding->stack, "%s%s", i ? ";" : "", view->labels.items[i]);
    facts_text(&finding->evidence, "function", view->function);
    facts_text(&finding->evidence, "stack", finding->stack);
    /* An interpreter's frames repeat. */
    for (size_t i = 0, shown = 0; i < view->own.count && shown < FUNCTIONS_SHOWN; i++)
        if (!i || view->own.items[i] != view->own.items[i - 1])
            memory_append(&finding->summary, "%s%s",
                          shown++ ? " < " : "\nWhere: ", view->own.items[i]);
}

void waiting_suggest(struct finding *finding, const struct survey *survey,
                     const struct site_row *site)
{
    if (site->pid == NO_VALUE)
        finding_suggest(finding, survey, "waits");
    else
        finding_suggest(finding, survey, "waits -p %" PRId64, site->pid);
}
