#include "diagnosis/comparison/finding_changes.h"

#include "diagnosis/diagnosis.h"
#include "diagnosis/finding.h"

#define ROW struct finding_change
const struct column finding_change_columns[] = {
    COLUMN(change, NULL, COLUMN_TEXT, "went, stayed or came"),
    COLUMN(id, NULL, COLUMN_TEXT, "the kind of finding"),
    COLUMN(subject, NULL, COLUMN_FACTS, "as in explain; the second side's, unless it went"),
    COLUMN(before, NULL, COLUMN_FACTS, "its severity, impact_ns and title; empty if it came"),
    COLUMN(after, NULL, COLUMN_FACTS, "the same; empty if it went"),
    {0},
};
#undef ROW

#define ROW struct limit_change
const struct column limit_change_columns[] = {
    COLUMN(comm, NULL, COLUMN_TEXT, "the program"),
    COLUMN(before, NULL, COLUMN_FACTS, "the limit's kind, share and summary; or empty"),
    COLUMN(after, NULL, COLUMN_FACTS, "the same"),
    {0},
};
#undef ROW

static const char *text_of(const facts *list, const char *key)
{
    vec_each (fact, list)
        if (strcmp(fact->key, key) == 0)
            return fact->text;
    return NULL;
}

/* Which of its victims is the worst, and so the subject, is chance. */
static void keep_threads(struct kept_finding *kept, const struct finding *finding,
                         struct names *names)
{
    const char *comm = text_of(&finding->subject, "comm"), *part = "";
    if (!comm)
        return;
    vec_push(&kept->threads, names_stem(names, comm));
    vec_each (participant, &finding->participant_rows)
        if (!*part && participant->comm && strcmp(participant->comm, comm) == 0)
            part = participant->part;
    vec_each (participant, &finding->participant_rows)
        if (participant->comm && strcmp(participant->part, part) == 0)
            vec_push(&kept->threads, names_stem(names, participant->comm));
}

/* A file's path or a cgroup's may be new in each run, and so may a lock's address. The function of
 * a finding about running is only the hottest, and a bottleneck is known by its threads. */
static struct kept_finding keep_finding(const struct finding *finding, struct names *names)
{
    const char *lock = text_of(&finding->evidence, "lock");
    bool is_wait = finding->cause != LOSS_NONE && finding->cause < LOSS_QUOTA &&
                   finding->cause != LOSS_BOTTLENECK;
    struct kept_finding kept = {
        .id = finding->id,
        .title = names_keep(names, finding->title),
        .severity = finding->severity_name,
        .impact_ns = finding->impact_ns,
        .object = names_keep(
            names, lock && !strchr(lock, '/') ? lock : text_of(&finding->evidence, "irq")),
        .function = names_keep(names, is_wait ? text_of(&finding->evidence, "function") : NULL),
    };
    vec_each (fact, &finding->subject) {
        vec_push(&kept.subject, *fact);
        kept.subject.items[kept.subject.count - 1].text = names_keep(names, fact->text);
    }
    facts_text(&kept.about, "severity", kept.severity);
    facts_number(&kept.about, "impact_ns", finding->impact_ns);
    facts_text(&kept.about, "title", kept.title);
    keep_threads(&kept, finding, names);
    return kept;
}

static struct kept_limit keep_limit(const struct limit_row *limit, struct names *names)
{
    const char *comm = text_of(&limit->subject, "comm");
    struct kept_limit kept = {names_keep(names, comm), names_stem(names, comm), limit->kind,
                              names_keep(names, limit->summary)};
    facts_text(&kept.about, "kind", kept.kind);
    facts_real(&kept.about, "share", limit->share);
    facts_text(&kept.about, "summary", kept.summary);
    return kept;
}

void kept_diagnosis_fill(struct kept_diagnosis *kept, const struct report *report,
                         struct names *names)
{
    const struct table *findings = &report->tables[DIAGNOSIS_FINDINGS];
    const struct table *limits = &report->tables[DIAGNOSIS_LIMITS];
    kept->sees = report->context.info->sees;
    kept->has_events = report->tables[DIAGNOSIS_CPUS].count > 0;
    kept->has_profile = report->context.info->sampled_count > 0;
    for (size_t i = 0; i < findings->count; i++)
        vec_push(&kept->findings, keep_finding(table_row(findings, i), names));
    for (size_t i = 0; i < limits->count; i++)
        vec_push(&kept->limits, keep_limit(table_row(limits, i), names));
}

void kept_diagnosis_free(struct kept_diagnosis *kept)
{
    vec_each (finding, &kept->findings) {
        vec_free(&finding->subject);
        vec_free(&finding->about);
        vec_free(&finding->threads);
    }
    vec_each (limit, &kept->limits)
        vec_free(&limit->about);
    vec_free(&kept->findings);
    vec_free(&kept->limits);
}

static bool share_a_thread(const struct kept_finding *a, const struct kept_finding *b,
                           const struct names *names)
{
    vec_each (one, &a->threads)
        vec_each (other, &b->threads)
            if (names_shared(names, *one) == names_shared(names, *other))
                return true;
    return !a->threads.count && !b->threads.count;
}

enum likeness { UNLIKE, MAY_BE_SAME, SAME };

static enum likeness likeness_of(const struct kept_finding *a, const struct kept_finding *b,
                                 const struct names *names)
{
    if (strcmp(a->id, b->id) != 0 || !share_a_thread(a, b, names))
        return UNLIKE;
    if (a->object && b->object)
        return a->object == b->object ? SAME : UNLIKE;
    if (a->function && b->function)
        return a->function == b->function ? SAME : UNLIKE;
    return MAY_BE_SAME;
}

static bool could_show(const struct kept_diagnosis *side, const char *id)
{
    const struct finding_kind *kind = diagnosis_kinds();
    while (kind->id && strcmp(kind->id, id) != 0)
        kind++;
    return (kind->needs_profile ? side->has_profile : side->has_events) &&
           (!kind->capabilities || side->sees & kind->capabilities);
}

static void add_change(finding_change_list *changes, const char *change,
                       const struct kept_finding *before, const struct kept_finding *after)
{
    const struct kept_finding *latest = after ? after : before;
    vec_push(changes, (struct finding_change){change,
                                              latest->id,
                                              latest->subject,
                                              before ? before->about : (facts){0},
                                              after ? after->about : (facts){0},
                                              {before, after}});
}

size_t finding_changes_find(finding_change_list *changes,
                            const struct kept_diagnosis *const sides[SIDES],
                            const struct names *names)
{
    struct map partners = {0};
    size_t left_out = 0;
    for (enum likeness wanted = SAME; wanted > UNLIKE; wanted--) {
        vec_each (old, &sides[BEFORE]->findings) {
            vec_each (new, &sides[AFTER]->findings) {
                if (map_find(&partners, (uintptr_t)old) || map_find(&partners, (uintptr_t) new) ||
                    likeness_of(old, new, names) != wanted)
                    continue;
                map_put(&partners, (uintptr_t)old)->pointer = new;
                map_put(&partners, (uintptr_t) new)->pointer = old;
            }
        }
    }
    for (enum side side = 0; side < SIDES; side++) {
        vec_each (finding, &sides[side]->findings) {
            if (map_find(&partners, (uintptr_t)finding))
                continue;
            if (!could_show(sides[!side], finding->id))
                left_out++;
            else if (side == BEFORE)
                add_change(changes, "went", finding, NULL);
            else
                add_change(changes, "came", NULL, finding);
        }
        vec_each (finding, &sides[AFTER]->findings)
            if (side == BEFORE && map_find(&partners, (uintptr_t)finding))
                add_change(changes, "stayed", map_get(&partners, (uintptr_t)finding), finding);
    }
    map_free(&partners);
    return left_out;
}

void limit_changes_find(limit_change_list *changes, const struct kept_diagnosis *const sides[SIDES],
                        const struct names *names)
{
    vec_each (limit, &sides[AFTER]->limits)
        vec_push(changes,
                 (struct limit_change){limit->comm, .after = limit->about, .sides[AFTER] = limit});
    vec_each (limit, &sides[BEFORE]->limits) {
        size_t index = 0;
        while (index < changes->count &&
               (changes->items[index].sides[BEFORE] ||
                names_shared(names, changes->items[index].sides[AFTER]->program) !=
                    names_shared(names, limit->program)))
            index++;
        struct limit_change *change = vec_at(changes, index);
        change->comm = change->comm ? change->comm : limit->comm;
        change->before = limit->about;
        change->sides[BEFORE] = limit;
    }
}
