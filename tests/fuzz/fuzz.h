/* The fuzz targets. Each takes any bytes, and returns unless it has found a fault. seeds.py writes
 * their first inputs, and so knows the same layouts. */
#pragma once

#include "base/bytes.h"

/* The last byte of an input to these chooses the command that reads the file. */
void fuzz_file(struct cursor input);
void fuzz_perf_zstd(struct cursor input);
void fuzz_chunks(struct cursor input);
void fuzz_events(struct cursor input);

void fuzz_kallsyms(struct cursor input);
void fuzz_jit_map(struct cursor input);
void fuzz_unwind(struct cursor input);
void fuzz_go(struct cursor input);
void fuzz_runtime(struct cursor input);
void fuzz_stack(struct cursor input);
void fuzz_proc(struct cursor input);
void fuzz_words(struct cursor input);
void fuzz_value(struct cursor input);

/* Returns the path of a file with these contents. It stays in the working folder, so that a fault
 * can be shown again by cpuwhy itself. */
const char *fuzz_save(const void *data, size_t size);
/* The input up to its first zero. The caller frees it. */
char *fuzz_text(struct cursor input);

/* Takes the last byte off. */
static inline unsigned fuzz_take_choice(struct cursor *input)
{
    return input->left ? input->at[--input->left] : 0;
}

#define FUZZ_REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(#condition))
_Noreturn void fuzz_fail(const char *condition);
