#include "base/nearest.h"

#include <ctype.h>
#include <stdbool.h>

#include "base/memory.h"
#include "base/util.h"

/* Levenshtein's, but what the name has before and after the match counts for little. */
static int64_t distance_of(const char *wanted, const char *name)
{
    enum { EDIT = 16 };
    size_t length = strlen(wanted);
    AUTO_FREE int64_t *costs = memory_zeroed(length + 1, sizeof(*costs));
    for (size_t i = 0; i <= length; i++)
        costs[i] = EDIT * (int64_t)i;
    for (; *name; name++) {
        int64_t diagonal = costs[0]++;
        for (size_t i = 1; i <= length; i++) {
            bool is_same = tolower((unsigned char)wanted[i - 1]) == tolower((unsigned char)*name);
            int64_t cost = min64(diagonal + (is_same ? 0 : EDIT),
                                 min64(costs[i - 1] + EDIT, costs[i] + (i == length ? 1 : EDIT)));
            diagonal = costs[i];
            costs[i] = cost;
        }
    }
    return costs[length];
}

void nearest_offer(struct nearest *nearest, const char *name)
{
    struct candidate_name offered = {name, distance_of(nearest->wanted, name)};
    for (struct candidate_name *best = nearest->best;
         best < nearest->best + NEAREST_MOST && offered.name; best++) {
        int order = !best->name ? -1
                    : offered.distance != best->distance
                        ? compare64(offered.distance, best->distance)
                        : strcmp(offered.name, best->name);
        if (order == 0)
            return;
        if (order < 0) {
            struct candidate_name displaced = *best;
            *best = offered;
            offered = displaced;
        }
    }
}

char *nearest_list(const struct nearest *nearest)
{
    char *list = NULL;
    for (size_t i = 0; i < NEAREST_MOST && nearest->best[i].name; i++)
        memory_append(&list, "%s%s", i ? ", " : "", nearest->best[i].name);
    return list;
}
