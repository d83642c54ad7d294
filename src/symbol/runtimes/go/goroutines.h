/* Reads the goroutines that wait inside Go's run time. To the kernel they do not exist. */
#pragma once

#include "symbol/runtimes/go/go_layout.h"
#include "symbol/runtimes/go/go_reasons.h"
#include "symbol/runtimes/runtime.h"

struct goroutine_wait {
    const struct stack *stack; /* NULL if it does not wait, or is not worth telling */
    enum goroutine_state state;
    uint64_t object; /* as in EVENT_GOROUTINES */
    bool is_at_buffer;
};

/* What tells one wait of a goroutine from its next. */
struct parking {
    uint64_t id, sp, pc;
    uint32_t status;
    uint8_t number;
};

struct goroutine {
    uint64_t address;
    struct parking parking;
    struct goroutine_wait wait;
};

/* A zeroed one has read none. */
struct goroutines {
    struct go_layout layout;
    int tries;                     /* to learn that */
    VEC(struct goroutine) sampled; /* one of each `stride` */
    uint64_t stride;
    struct map senders; /* a channel to how many waited to send on it, at the last reading */
};

struct goroutine_listener {
    /* Of a copy of a goroutine's stack. */
    const struct stack *(*unwind)(void *context, const struct snapshot *snapshot);
    /* `count` goroutines wait so; or did at the last reading, and have since gone on. */
    void (*hear)(void *context, const struct goroutine_wait *wait, int64_t count, bool has_ended);
    void *context;
};

/* The implementation of `go_runtime`. */
struct go_process {
    struct runtime runtime;
    struct goroutines goroutines;
};

extern const struct runtime_class go_runtime;

/* False if the layout is not known, or the process is gone. */
bool goroutines_read(struct go_process *process, const struct goroutine_listener *listener);
void goroutines_keep_names(const struct goroutines *goroutines, struct strpool *strings);
void goroutines_free(struct goroutines *goroutines);
