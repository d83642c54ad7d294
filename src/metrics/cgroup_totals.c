#include "metrics/cgroup_totals.h"

#include "base/memory.h"

/* Without threads for this long, a cgroup's last figures have been collected. */
#define EXPIRY_NS (300 * SECOND)
/* Longer than Prometheus takes a series without samples to be there. */
#define BENCH_NS (600 * SECOND)
/* Each change of place makes new series in a database, so it must be rare and worth while. */
#define HOLDING_NS (60 * SECOND)
#define LEAST_DEMAND 0.01
#define LEAD 2

void usage_add(struct usage *sum, const struct usage *usage)
{
    for (int state = 0; state < THREAD_STATES; state++)
        long_time_add(&sum->times[state], usage->times[state].seconds, usage->times[state].ns);
    sum->slices += usage->slices;
    sum->preemptions += usage->preemptions;
}

static double wanted_ns(const struct usage *usage)
{
    double ns = 0;
    for (int state = STATE_RUNNING; state <= STATE_THROTTLED; state++)
        ns += (double)usage->times[state].seconds * SECOND + (double)usage->times[state].ns;
    return ns;
}

static int compare_paths(const void *left, const void *right)
{
    return strcmp(((const struct cgroup_total *)left)->path,
                  ((const struct cgroup_total *)right)->path);
}

static int compare_demands(const void *left, const void *right)
{
    const struct cgroup_usage *a = left;
    const struct cgroup_usage *b = right;
    int order = compare_reals(wanted_ns(&b->usage), wanted_ns(&a->usage));
    return order ? order : strcmp(a->path, b->path);
}

static struct cgroup_total *find(const struct cgroup_totals *totals, const char *path)
{
    if (!totals->placed.count)
        return NULL;
    return bsearch(&(struct cgroup_total){.path = (char *)path}, totals->placed.items,
                   totals->placed.count, sizeof(struct cgroup_total), compare_paths);
}

/* Leaves the rows of the cgroups that have no place. */
static void add_to_placed(struct cgroup_totals *totals, cgroup_usages *rows, int64_t length_ns,
                          int64_t end_ns)
{
    double memory_ns = (double)max64(length_ns, HOLDING_NS);
    size_t left = 0;
    vec_each (total, &totals->placed)
        total->demand *= 1 - (double)length_ns / memory_ns;
    vec_each (row, rows) {
        struct cgroup_total *total = row->path ? find(totals, row->path) : NULL;
        if (total) {
            usage_add(&total->usage, &row->usage);
            total->demand += wanted_ns(&row->usage) / memory_ns;
            total->seen_ns = end_ns;
        } else if (row->path) {
            rows->items[left++] = *row;
        } else {
            usage_add(&totals->others, &row->usage);
        }
    }
    rows->count = left;
}

static void bench(struct cgroup_totals *totals, struct cgroup_total *total, int64_t now_ns)
{
    total->moved_ns = now_ns;
    vec_push(&totals->benched, *total);
}

static void expire(struct cgroup_totals *totals, int64_t now_ns)
{
    size_t kept = 0;
    vec_each (total, &totals->benched) {
        if (!total->path || now_ns - total->moved_ns >= BENCH_NS)
            free(total->path);
        else
            totals->benched.items[kept++] = *total;
    }
    totals->benched.count = kept;

    kept = 0;
    vec_each (total, &totals->placed) {
        if (now_ns - total->seen_ns >= EXPIRY_NS)
            bench(totals, total, now_ns);
        else
            totals->placed.items[kept++] = *total;
    }
    totals->placed.count = kept;
}

/* One that has had no threads for a while ranks below those that only sleep. */
static double claim(const struct cgroup_total *total, int64_t now_ns)
{
    return now_ns - total->seen_ns >= HOLDING_NS ? -1 : total->demand;
}

/* A free place, or that of a much quieter cgroup; or NULL. */
static struct cgroup_total *make_room(struct cgroup_totals *totals, double demand, int64_t now_ns)
{
    size_t count = totals->placed.count;
    if (count < totals->most)
        return vec_at(&totals->placed, count);
    if (demand < LEAST_DEMAND)
        return NULL;
    struct cgroup_total *quietest = NULL;
    vec_each (total, &totals->placed)
        if (now_ns - total->moved_ns >= HOLDING_NS && LEAD * claim(total, now_ns) < demand &&
            (!quietest || claim(total, now_ns) < claim(quietest, now_ns)))
            quietest = total;
    if (quietest)
        bench(totals, quietest, now_ns);
    return quietest;
}

/* Its total from the bench, or a new one. */
static struct cgroup_total take_up(struct cgroup_totals *totals, const char *path)
{
    vec_each (benched, &totals->benched) {
        if (benched->path && strcmp(benched->path, path) == 0) {
            struct cgroup_total total = *benched;
            benched->path = NULL;
            return total;
        }
    }
    return (struct cgroup_total){memory_printf("%s", path)};
}

void cgroup_totals_add(struct cgroup_totals *totals, cgroup_usages *rows, int64_t start_ns,
                       int64_t end_ns)
{
    add_to_placed(totals, rows, end_ns - start_ns, end_ns);
    expire(totals, end_ns);
    vec_sort(rows, compare_demands);
    totals->other_count = 0;
    vec_each (row, rows) {
        double demand = wanted_ns(&row->usage) / (double)max64(1, end_ns - start_ns);
        /* Once one is turned away, so are the quieter ones that follow. */
        struct cgroup_total *place = totals->other_count ? NULL : make_room(totals, demand, end_ns);
        if (place) {
            *place = take_up(totals, row->path);
            place->moved_ns = place->seen_ns = end_ns;
            place->demand = demand;
            usage_add(&place->usage, &row->usage);
        } else {
            usage_add(&totals->others, &row->usage);
            totals->other_count++;
        }
    }
    vec_sort(&totals->placed, compare_paths);
    rows->count = 0;
}

void cgroup_totals_free(struct cgroup_totals *totals)
{
    vec_each (total, &totals->placed)
        free(total->path);
    vec_each (total, &totals->benched)
        free(total->path);
    vec_free(&totals->placed);
    vec_free(&totals->benched);
}
