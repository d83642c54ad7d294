/* A call stack is an interned array of interned frames, so equal stacks are one pointer. Both live
 * in a pool of names, and strpool_keep spares a stack with all that it holds. */
#pragma once

#include "base/bytes.h"
#include "base/strpool.h"

enum frame_kind {
    FRAME_NATIVE,
    FRAME_KERNEL,
    FRAME_INLINED, /* into the frame after it */
    FRAME_INTERPRETED,
    FRAME_JIT,
    FRAME_KINDS
};

/* Why a frame has no symbol, or lacks more. */
enum flaw {
    FLAW_NONE,
    FLAW_STRIPPED,  /* the image has no symbol that covers the address */
    FLAW_MISSING,   /* the image could not be opened */
    FLAW_CHANGED,   /* the file at its path is not the one that ran */
    FLAW_UNREAD,    /* its symbols would have taken too much memory */
    FLAW_DAMAGED,   /* some of the image's debug information or unwinding rules cannot be read */
    FLAW_UNPRINTED, /* the text that it was read from has none */
    FLAW_LARGE,     /* its debug information would have taken too long to read */
    FLAW_RUNTIME_UNKNOWN, /* it holds a run time of a version that cannot be read */
    FLAW_RUNTIME_UNREAD,  /* that run time's memory could not be read, or made no sense */
    FLAWS
};

/* The symbol of a last frame that stands for those that could not be unwound. */
#define TRUNCATED_SYMBOL "[truncated]"
/* The image of the kernel's own code. A module's is its name in brackets. */
#define KERNEL_IMAGE "[kernel]"

/* Strings are NULL where unknown. The build id and the flaws but damage and size are set only
 * without a symbol, and so is the address, but in a sample. An inlined call has no address. */
struct frame {
    enum frame_kind kind;
    const char *symbol; /* demangled */
    const char *image;  /* a path, or a name in brackets */
    uint64_t address; /* in the image if there is one: of the function's start, if that is known */
    enum flaw flaw;
    bool is_system;       /* it counts for its caller: it is inlined from a header of the system, or
 is the machinery of a language's run time */
    const char *build_id; /* in hexadecimal */
    const char *file;     /* of the source */
    uint32_t line;        /* in that */
    bool spins;           /* of a sample's innermost frame: it is in a spin loop */
};

/* It has at least one frame; NULL is the stack with none. */
struct stack {
    uint32_t count, kernel_count;
    uint64_t names_key;           /* equal for those of one pool that differ only in their lines */
    const struct frame *frames[]; /* innermost first, so the kernel's come first; then NULL */
};

typedef VEC(struct frame) frame_list;
typedef VEC(const struct frame *) interned_frames;

/* For stack_join(). The frame and its strings are copied. */
const struct frame *frame_intern(struct strpool *pool, const struct frame *frame);
/* Of frames that are in the pool already. */
const struct stack *stack_join(struct strpool *pool, const struct frame *const *frames,
                               size_t count);

/* The frames and their strings are copied. */
const struct stack *stack_intern(struct strpool *pool, const struct frame *frames, size_t count);
/* The same stack in another pool. */
const struct stack *stack_copy(struct strpool *pool, const struct stack *stack);
/* Its frames from `from` on and before `to`. They stay those of its own pool. */
const struct stack *stack_slice(struct strpool *pool, const struct stack *stack, size_t from,
                                size_t to);
/* Of a sample whose address is a virtual machine's, or a hypervisor's. */
const struct stack *stack_of_guest(struct strpool *pool);

static inline const struct frame *const *stack_frames(const struct stack *stack)
{
    static const struct frame *const none[] = {NULL};
    return stack ? stack->frames : none;
}

#define stack_each(each, stack) \
    for (const struct frame *const *each##_at = stack_frames(stack), *(each); \
         ((each) = *each##_at); each##_at++)

static inline bool stack_has_user_frames(const struct stack *stack)
{
    return stack && stack->count > stack->kernel_count;
}

static inline const struct stack *stack_user_part(struct strpool *pool, const struct stack *stack)
{
    return stack ? stack_slice(pool, stack, stack->kernel_count, stack->count) : NULL;
}

/* For sums whose rows show only names. */
static inline uint64_t stack_names_key(const struct stack *stack)
{
    return stack ? stack->names_key : 0;
}

/* The first stack with these names that `firsts` was asked about. */
const struct stack *stack_first_alike(struct map *firsts, const struct stack *stack);

/* The frame whose function a sample counts for; NULL if there is none. */
static inline const struct frame *stack_leaf(const struct stack *stack)
{
    stack_each (frame, stack)
        if (!frame->is_system || !frame_at[1])
            return frame;
    return NULL;
}

/* Of an interned frame: it is a function of Python, Java or JavaScript, which has its source file
 * for its image. */
static inline bool frame_is_source(const struct frame *frame)
{
    return frame->file && frame->file == frame->image;
}

/* The innermost such frame, or NULL. */
static inline const struct frame *stack_first_source(const struct stack *stack)
{
    stack_each (frame, stack)
        if (frame_is_source(frame))
            return frame;
    return NULL;
}

static inline bool frame_is_same_function(const struct frame *a, const struct frame *b)
{
    return a->symbol == b->symbol && a->image == b->image &&
           (a->symbol || a->address == b->address);
}

/* Whether the frames above this one, in the stack of a switch, are only the tracer's own. */
bool frame_hides_tracer(const struct frame *frame, size_t depth);
bool frame_is_truncation(const struct frame *frame);
bool stack_is_truncated(const struct stack *stack);
/* An order by their contents, for results that must not depend on addresses in memory. */
int stack_compare(const struct stack *a, const struct stack *b);

/* Whether the path is that of the C or C++ run-time library, or of the loader. */
bool image_is_runtime(const char *path);
const char *frame_kind_name(enum frame_kind kind);
/* The symbol, or else the like of "mariadbd+0x6a2f10". */
const char *frame_label(const struct frame *frame, struct strpool *strings)
    __attribute__((returns_nonnull));
/* As in "src/main.c:12", or NULL. */
const char *frame_source_line(const struct frame *frame, struct strpool *strings);
/* A sentence on why the image's frames have no names, and what would help; NULL without a flaw. */
const char *frame_note(const struct frame *frame, struct strpool *strings);
