/* A call stack travels as one interned text, so that equal stacks are one pointer, and a recording
 * stores them as it does any name. cpuwhy-trace(5) has the layout. */
#pragma once

#include "base/bytes.h"
#include "base/strpool.h"

/* Why a frame has no symbol. */
enum flaw {
    FLAW_NONE,
    FLAW_STRIPPED, /* the image has no symbol that covers the address */
    FLAW_MISSING,  /* the image could not be opened */
    FLAW_CHANGED,  /* the file at its path is not the one that ran */
    FLAW_UNREAD,   /* its symbols would have taken too much memory */
    FLAWS
};

/* The symbol of a last frame that stands for those that could not be unwound. */
#define FRAME_TRUNCATED "[truncated]"
/* The image of the kernel's own code. A module's is its name in brackets. */
#define FRAME_KERNEL "[kernel]"

/* The whole stack of a sample whose address is a virtual machine's, or a hypervisor's. */
#define STACK_OF_GUEST "k\t[guest]\t[guest]\n"

/* Strings are NULL where unknown. The flaw and the build id are set only without a symbol, and so
 * is the address, but in a sample. */
struct frame {
    bool kernel;
    const char *symbol; /* demangled */
    const char *image;  /* a path, or a name in brackets */
    uint64_t address; /* in the image if there is one: of the function's start, if that is known */
    enum flaw flaw;
    const char *build_id; /* in hexadecimal */
    const char *line;     /* as in "src/main.c:12" */
};

typedef VEC(struct frame) frame_list;

/* Frames go in innermost first, so the kernel's come before the program's. */
void stack_put_frame(bytes *text, const struct frame *frame);
/* Replaces `frames`. Any text is accepted, and NULL has no frames. */
void stack_parse(const char *stack, struct strpool *strings, frame_list *frames);

/* The symbol, or else the like of "mariadbd+0x6a2f10". */
const char *frame_label(const struct frame *frame, struct strpool *strings)
    __attribute__((returns_nonnull));
/* A sentence on why the image's frames have no names, and what would help; NULL without a flaw. */
const char *frame_note(const struct frame *frame, struct strpool *strings);
