#include "analysis/stalls/turn_sites.h"

#include "analysis/graph/homes.h"

/* Past this many, a thread's new site takes the place of its rarest. */
#define MOST_SITES 16
/* A paced loop comes to a wait inside a cycle at most this often, or else the graph decides. */
#define RARE_PARTS 8

/* A copy, since the list may move. */
static struct wait_site alone(struct turn_sites *all, const struct place *place)
{
    struct wait_site *site = vec_at(&all->by_place, place->index);
    const struct stack *stack = all->activity->examples.items[place->index].stack;
    if (site->place && site->example.stack == stack)
        return *site;
    *site = (struct wait_site){place, .example = {stack, .state = TASK_SLEEPING}};
    homes_judge_alone(site);
    /* Only the whole trace can tell a queue from a pool. */
    if (site->reason == REASON_LOCK && !site->is_sure && site->purpose == IN_WORK)
        site->purpose = FOR_WORK;
    /* What follows is a program's start, and no turn. */
    if (place_call_is(place, "start") || place_call_is(place, "birth"))
        site->purpose = FOR_CHILD;
    return *site;
}

static struct thread_site *find(struct thread_sites *sites, const struct place *place)
{
    vec_each (site, &sites->list)
        if (site->place == place)
            return site;
    return NULL;
}

static struct thread_site *add(struct thread_sites *sites, const struct place *place)
{
    size_t index = sites->list.count % MOST_SITES;
    for (size_t i = 0; sites->list.count == MOST_SITES && i < MOST_SITES; i++)
        index = sites->list.items[i].count < sites->list.items[index].count ? i : index;
    struct thread_site *site = vec_at(&sites->list, index);
    *site = (struct thread_site){place};
    return site;
}

static uint64_t count_at(struct thread_sites *sites, const struct place *place)
{
    const struct thread_site *site = find(sites, place);
    return site ? site->count : 0;
}

static bool judge(struct turn_sites *all, struct thread_sites *sites, const struct thread_site *own)
{
    struct wait_site site = alone(all, own->place);
    const struct place *main = sites->home;
    if (!main && count_at(sites, sites->pace) >= RARE_PARTS * own->count)
        main = sites->pace;
    struct wait_site home = main ? alone(all, main) : site;
    if (own->count >= LEAST_REPEATS && site.purpose == FOR_PACE &&
        own->count > count_at(sites, sites->pace))
        sites->pace = own->place;
    if (own->count >= LEAST_REPEATS && main == sites->home &&
        homes_is_nearer(&site, main ? &home : NULL))
        sites->home = own->place;
    else
        homes_judge_beside(&site, &home);
    return site_is_home(&site);
}

bool turn_sites_is_home(struct turn_sites *all, struct thread_sites *sites,
                        const struct place *place, const struct span *span)
{
    /* A source without stacks has all of a program's waits at one site. */
    if (span->wait->state != TASK_SLEEPING && span->wait->state != TASK_PARKED &&
        !span->wait->has_site)
        return false;
    struct thread_site *site = find(sites, place);
    site = site ? site : add(sites, place);
    site->count++;
    if (site->count == LEAST_REPEATS || !(site->count & (site->count - 1)))
        site->is_home = judge(all, sites, site);
    return site->is_home &&
           (place->reason != REASON_OTHER || span->wait->state != TASK_UNINTERRUPTIBLE);
}

bool turn_sites_is_idle(struct turn_sites *all, const struct place *place)
{
    return alone(all, place).purpose == FOR_CHILD;
}
