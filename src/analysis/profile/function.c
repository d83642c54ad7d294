#include "analysis/profile/function.h"

struct function function_of(const struct frame *frame, struct strpool *strings)
{
    if (!frame || (!frame->symbol && !frame->image))
        return (struct function){strpool_add_text(strings, "[unknown]"), .address = NO_VALUE};
    bool is_nameless =
        !frame->symbol && (frame->kind == FRAME_KERNEL || frame->flaw == FLAW_MISSING ||
                           frame->flaw == FLAW_CHANGED || frame->flaw == FLAW_UNREAD ||
                           frame->flaw == FLAW_UNPRINTED || frame->image[0] == '[');
    return (struct function){
        is_nameless ? strpool_add_text(strings, NO_SYMBOLS) : frame_label(frame, strings),
        frame->image ? basename(frame->image) : NULL,
        frame->image,
        frame->symbol && frame->address ? (int64_t)(frame->address & INT64_MAX) : NO_VALUE,
        frame->flaw,
        frame->kind == FRAME_KERNEL};
}
