/* A stack as a recording stores it, with a line for each frame. cpuwhy-trace(5) has the layout. */
#pragma once

#include "base/bytes.h"
#include "event/stack.h"

void stack_text_put(bytes *text, const struct stack *stack);
/* Any text is accepted, and NULL has no frames. */
const struct stack *stack_text_parse(const char *text, struct strpool *pool);
