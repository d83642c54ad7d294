/* The excerpts' scripts. Each is built when it is first wanted, and only the one in use has its
 * actions in memory. */
#pragma once

#include "analysis/replay/script.h"

struct stored_script {
    struct script script;
    size_t first_action, action_count; /* in the store; the count is 0 until they are there */
};

/* A zeroed one is empty. */
struct script_store {
    VEC(struct stored_script) scripts;
    size_t in_use;
    struct paged actions;
};

/* The script holds until the next call. It is zeroed if it has yet to be built, and its actions
 * must not change once it is. */
struct script *script_store_take(struct script_store *store, size_t index);
void script_store_free(struct script_store *store);
