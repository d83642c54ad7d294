/* What each key does to top's view. */
#pragma once

#include "top/top_view.h"

/* What a key asks for beyond the view. */
enum top_wish {
    WISH_NOTHING,
    WISH_QUIT,
    WISH_NEXT, /* live, a refresh at once */
    WISH_PREVIOUS,
    WISH_FIRST,
    WISH_LAST,
    WISH_DELAY, /* the view has a new one */
};

/* `key` is a byte or an enum press. */
enum top_wish top_press(struct top_view *view, int key);
