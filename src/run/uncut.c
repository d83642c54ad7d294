#include "run/uncut.h"

static bool on_window(void *user, struct error *error)
{
    const struct uncut *uncut = user;
    scope_follow_trees(uncut->scope, uncut->pipeline.ledger);
    return true;
}

/* Its one interval has no report, and never ends. */
static void on_begin(void *user, int64_t start_ns)
{
}

void uncut_init(struct uncut *uncut, const struct source_info *info, const struct scope *scope)
{
    *uncut = (struct uncut){
        {info, ledger_create(info), .hooks = {on_window, on_begin, .user = uncut}}, scope};
}
