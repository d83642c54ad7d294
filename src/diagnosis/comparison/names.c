#include "diagnosis/comparison/names.h"

#include "analysis/roles.h"

const char *names_keep(struct names *names, const char *text)
{
    return text ? strpool_add_text(&names->strings, text) : NULL;
}

const char *names_stem(struct names *names, const char *text)
{
    return text ? strpool_add(&names->strings, text, roles_stem_length(text)) : NULL;
}

void names_note(struct names *names, enum side side, const char *name)
{
    map_put(&names->sides, (uintptr_t)name)->number |= 1 << side;
}

const char *names_shared(const struct names *names, const char *name)
{
    const struct map_entry *entry = map_find(&names->sides, (uintptr_t)name);
    return entry && entry->number != (1 << BEFORE | 1 << AFTER) ? NULL : name;
}
