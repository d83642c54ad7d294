#include "diagnosis/loss.h"

void losses_book(struct losses *losses, struct root root, struct loss loss)
{
    const struct diagnosis_input *input = losses->input;
    if (root.cause == LOSS_NONE || loss.ns + loss.hidden_ns <= 0 ||
        !input_concerns(input, loss.victim))
        return;
    /* The kernel's own threads wait in the background, and whoever that holds up has a loss too. */
    if (loss.via && loss.victim->kernel && !input_is_narrowed(input))
        return;
    struct loss_group *group =
        vec_at(&losses->groups, map_index(&losses->numbers, map_pair(root.resource, root.cause),
                                          losses->groups.count));
    int64_t root_ns = loss.is_behind ? 0 : loss.ns + loss.hidden_ns;
    if (!group->victims.count || root_ns > group->root_ns) {
        group->root = root;
        group->root_ns = root_ns;
    }
    struct victim *victim =
        vec_at(&group->victims,
               map_index(&group->victim_numbers, (uintptr_t)loss.victim, group->victims.count));
    victim->thread = loss.victim;
    victim->ns += loss.ns;
    victim->hidden_ns += loss.hidden_ns;
    victim->behind_ns += loss.is_behind ? loss.ns : 0;
    victim->asleep_ns += loss.via && !loss.is_behind ? loss.ns : 0;
    if (loss.via) {
        struct via *via = vec_at(
            &group->vias, map_index(&group->via_numbers, (uintptr_t)loss.via, group->vias.count));
        *via = (struct via){loss.via, via->ns + loss.ns, loss.is_behind};
    }
}

void losses_free(struct losses *losses)
{
    vec_each (group, &losses->groups) {
        vec_free(&group->victims);
        vec_free(&group->vias);
        map_free(&group->victim_numbers);
        map_free(&group->via_numbers);
    }
    vec_free(&losses->groups);
    map_free(&losses->numbers);
}

int64_t group_thread_count(const struct loss_group *group)
{
    int64_t count = 0;
    vec_each (victim, &group->victims)
        count += activity_thread_count(victim->thread);
    return count;
}

int64_t group_on_cpu_ns(const struct loss_group *group)
{
    int64_t on_cpu_ns = 0;
    vec_each (victim, &group->victims)
        on_cpu_ns += victim->thread->on_cpu_ns;
    return on_cpu_ns;
}
