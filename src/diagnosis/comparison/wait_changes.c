#include "diagnosis/comparison/wait_changes.h"

#include <math.h>

#include "diagnosis/wording/phrases.h"
#include "report/waits.h"

/* On average, on one side at least. */
#define LEAST_THREADS 0.01

#define ROW struct wait_change
#define AT(key_, member, type_, help_) \
    { \
        .key = (key_), .type = (type_), .offset = offsetof(ROW, member), .help = (help_) \
    }

const struct column wait_change_columns[] = {
    COLUMN(reason, NULL, COLUMN_TEXT, "as in waits"),
    COLUMN(comm, NULL, COLUMN_TEXT, "the process"),
    COLUMN(call, NULL, COLUMN_TEXT, "the system call"),
    COLUMN(function, NULL, COLUMN_TEXT, "the nearest caller that is the program's own"),
    COLUMN(object, NULL, COLUMN_TEXT, "the file or variable with most of the time"),
    AT("before_ns", ns[BEFORE], COLUMN_MS, "the time that threads spent there"),
    AT("after_ns", ns[AFTER], COLUMN_MS, "the same"),
    AT("before_threads", threads[BEFORE], COLUMN_REAL, "how many wait there, on average"),
    AT("after_threads", threads[AFTER], COLUMN_REAL, "the same"),
    AT("before_count", count[BEFORE], COLUMN_NUMBER, "waits that ended"),
    AT("after_count", count[AFTER], COLUMN_NUMBER, "the same"),
    AT("before_p99_ns", p99_ns[BEFORE], COLUMN_MS, "of the waits that were seen whole"),
    AT("after_p99_ns", p99_ns[AFTER], COLUMN_MS, "the same"),
    {0},
};

/* On a whole machine, the waits for work only count the daemons that exist. */
void kept_waits_fill(kept_wait_list *waits, const struct diagnosis_input *input,
                     struct names *names)
{
    vec_each (site, &input->graph->sites) {
        const struct site_sum *sum = site->place ? waits_sum(input->waits, site->place) : NULL;
        enum wait_rank rank = reason_is_harmful(site->reason)                    ? WAIT_HARMFUL
                              : site_is_home(site) || site->purpose == FOR_CHILD ? WAIT_FREE
                                                                                 : WAIT_IN_WORK;
        if (!sum || !sum->waiters || (rank == WAIT_FREE && !input_is_narrowed(input)))
            continue;
        const struct wait_object *object = site_sum_largest_object(sum);
        struct kept_wait wait = {
            .comm = names_keep(names, sum->process.comm),
            .program = names_stem(names, sum->process.comm),
            .reason = reason_names[site->reason],
            .call = names_keep(names, site->place->call),
            .function = names_keep(names, known_users_function(site_stack(input, site), NULL)),
            .object = names_keep(names, object ? object->name : NULL),
            .rank = rank,
            .is_join = site->reason == REASON_CHILD,
            .ns = sum->blocked_ns,
            .count = sum->count,
        };
        histogram_merge(&wait.lengths, &sum->lengths);
        vec_push(waits, wait);
    }
}

void kept_waits_free(kept_wait_list *waits)
{
    vec_each (wait, waits)
        histogram_free(&wait->lengths);
    vec_free(waits);
}

struct site_pair {
    const struct kept_wait *largest;
    struct wait_change row;
    struct histogram lengths[SIDES];
};

static int compare_changes(const void *left, const void *right)
{
    const struct wait_change *a = left, *b = right;
    int order = compare64(a->rank, b->rank);
    order = order ? order : compare_reals(b->size, a->size);
    return order ? order : compare64((int64_t)a->order, (int64_t)b->order);
}

static struct wait_change row_of(const struct site_pair *pair, const int64_t length_ns[SIDES],
                                 bool is_same_work)
{
    const struct kept_wait *wait = pair->largest;
    struct wait_change row = pair->row;
    row.reason = wait->reason;
    row.comm = wait->comm;
    row.call = wait->call;
    row.function = wait->function;
    row.object = wait->object;
    row.rank = wait->rank;
    for (enum side side = 0; side < SIDES; side++) {
        row.threads[side] = ratio(row.ns[side], length_ns[side]);
        row.p99_ns[side] = histogram_percentile(&pair->lengths[side], 99);
    }
    row.size = fabs(is_same_work ? ratio(row.ns[AFTER] - row.ns[BEFORE],
                                         max64(length_ns[BEFORE], length_ns[AFTER]))
                                 : row.threads[AFTER] - row.threads[BEFORE]);
    /* One that has hardly changed is not the news, whatever it waits for. */
    row.rank = row.size < LEAST_THREADS ? WAIT_FREE : row.rank;
    return row;
}

/* A futex's reason rests on who woke whom, and so may differ between the sides; its call does not.
 */
void wait_changes_find(wait_change_list *changes, const kept_wait_list *const sides[SIDES],
                       const int64_t length_ns[SIDES], bool is_same_work, const struct names *names)
{
    VEC(struct site_pair) pairs = {0};
    struct map numbers = {0};
    for (enum side side = 0; side < SIDES; side++) {
        vec_each (wait, sides[side]) {
            uint64_t key = map_pair(map_pair((uintptr_t)names_shared(names, wait->program),
                                             (uintptr_t)(wait->call ? wait->call : wait->reason)),
                                    map_pair((uintptr_t)wait->function, wait->is_join));
            struct site_pair *pair = vec_at(&pairs, map_index(&numbers, key, pairs.count));
            pair->largest = pair->largest && pair->largest->ns >= wait->ns ? pair->largest : wait;
            pair->row.ns[side] += wait->ns;
            pair->row.count[side] += wait->count;
            histogram_merge(&pair->lengths[side], &wait->lengths);
        }
    }
    vec_each (pair, &pairs) {
        struct wait_change row = row_of(pair, length_ns, is_same_work);
        row.order = changes->count;
        bool is_unused =
            pair->largest->rank == WAIT_FREE && !row.count[BEFORE] && !row.count[AFTER];
        if (!is_unused && fmax(row.threads[BEFORE], row.threads[AFTER]) >= LEAST_THREADS)
            vec_push(changes, row);
        histogram_free(&pair->lengths[BEFORE]);
        histogram_free(&pair->lengths[AFTER]);
    }
    vec_sort(changes, compare_changes);
    vec_free(&pairs);
    map_free(&numbers);
}
