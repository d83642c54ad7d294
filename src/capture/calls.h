/* The system calls that block, and what blocking in each one means. */
#pragma once

#include "base/strpool.h"
#include "capture/bpf/bpf_record.h"
#include "event/codes.h"

/* Tells the BPF programs which first arguments are worth following. */
void calls_describe_arguments(uint8_t arguments[CALL_LIMIT]);

/* "fdatasync", "futex:wait_bitset", "fault", "stopped"; NULL if there is none, as for a kernel
 * thread. */
const char *calls_name(const struct site *site, enum task_state state, struct strpool *strings);
enum reason calls_reason(const struct site *site, enum task_state state);
