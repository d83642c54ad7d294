/* The faults of the demo and of the manual's guides. Each has its fix, which --fixed applies. */
#include <stdatomic.h>

#include "base/units.h"
#include "base/util.h"
#include "workload.h"

static pthread_mutex_t stock_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_llong orders, clerks_at_work;

/* It stands for a call to another service. */
IN_STACK static void charge_card(void)
{
    nanosleep(&(struct timespec){.tv_nsec = 4 * MS}, NULL);
    KEEP_FRAME(0);
}

IN_STACK static void place_order(bool is_fixed)
{
    act_spin_for(500 * US);
    if (is_fixed)
        charge_card();
    pthread_mutex_lock(&stock_lock);
    if (!is_fixed)
        charge_card();
    pthread_mutex_unlock(&stock_lock);
    orders++;
}

static void play_clerk(struct actor *actor)
{
    int64_t start_ns = units_now_ns();
    while (actor_goes_on(actor))
        place_order(actor->settings->is_fixed);
    if (!--clerks_at_work)
        printf("%.0f orders a second\n", ratio(orders, units_now_ns() - start_ns) * SECOND);
}

void cast_shop(const struct settings *settings, cast *actors)
{
    clerks_at_work = settings->threads ? settings->threads : 4;
    for (int64_t i = 0; i < clerks_at_work; i++)
        act_add(actors, settings, "clerk", play_clerk, -1);
}

#define CYCLE_NS (10 * MS)

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;

IN_STACK static void look_up_gain(void)
{
    pthread_mutex_lock(&table_lock);
    act_spin_for(200 * US);
    pthread_mutex_unlock(&table_lock);
    KEEP_FRAME(0);
}

static void play_control(struct actor *actor)
{
    int64_t missed = 0;
    for (int64_t due_ns = units_now_ns() + CYCLE_NS; actor_goes_on(actor); due_ns += CYCLE_NS) {
        look_up_gain();
        for (; due_ns < units_now_ns(); due_ns += CYCLE_NS)
            missed++;
        act_sleep_until(due_ns);
    }
    printf("%s deadline%s missed\n", units_count(missed).text, units_plural(missed));
}

IN_STACK static void parse_table(void)
{
    for (int64_t until_ns = units_now_ns() + 45 * MS; units_now_ns() < until_ns;)
        for (int entry = 0; entry < 100000; entry++)
            KEEP_FRAME(entry);
}

IN_STACK static void reload_table(bool is_fixed)
{
    if (is_fixed)
        parse_table();
    pthread_mutex_lock(&table_lock);
    if (!is_fixed)
        parse_table();
    pthread_mutex_unlock(&table_lock);
    KEEP_FRAME(0);
}

static void play_reloader(struct actor *actor)
{
    act_sleep_until((units_now_ns() + actor->end_ns) / 2);
    reload_table(actor->settings->is_fixed);
    act_sleep_until(actor->end_ns);
}

void cast_control(const struct settings *settings, cast *actors)
{
    act_add(actors, settings, "control", play_control, act_stage(settings));
    act_add(actors, settings, "reloader", play_reloader, settings->cpus.items[0]);
}
