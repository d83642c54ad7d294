#include "diagnosis/rules.h"

#define LIST_RULE(name) &name##_rule,

static const struct rule *const rules[] = {EACH_RULE(LIST_RULE)};

void rules_apply(const struct survey *survey, finding_list *findings)
{
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if (survey->cpu_count || rules[i]->reads_profile)
            rules[i]->apply(survey, findings);
}

const struct finding_kind *rules_kinds(void)
{
    static struct finding_kind kinds[COUNT_OF(rules) * COUNT_OF(rules[0]->ids) + 1];
    struct finding_kind *kind = kinds;
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        const struct rule *rule = rules[i];
        for (size_t id = 0; id < COUNT_OF(rule->ids) && rule->ids[id]; id++)
            *kind++ = (struct finding_kind){rule->ids[id], rule->sights, rule->reads_profile};
    }
    return kinds;
}
