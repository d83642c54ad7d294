#include "analysis/replay/script_store.h"

static void put_away(struct script_store *store, struct stored_script *stored)
{
    if (!store->actions.count)
        store->actions = PAGED(struct action);
    if (!stored->action_count) {
        stored->first_action = store->actions.count;
        stored->action_count = stored->script.actions.count;
        paged_append(&store->actions, stored->script.actions.items, stored->action_count);
    }
    vec_free(&stored->script.actions);
}

struct script *script_store_take(struct script_store *store, size_t index)
{
    struct stored_script *stored = vec_at(&store->scripts, index);
    if (index == store->in_use)
        return &stored->script;
    put_away(store, &store->scripts.items[store->in_use]);
    store->in_use = index;
    vec_reserve(&stored->script.actions, stored->action_count);
    paged_copy(&store->actions, stored->first_action, stored->action_count,
               stored->script.actions.items);
    stored->script.actions.count = stored->action_count;
    return &stored->script;
}

void script_store_free(struct script_store *store)
{
    vec_each (stored, &store->scripts)
        script_free(&stored->script);
    vec_free(&store->scripts);
    paged_free(&store->actions);
}
