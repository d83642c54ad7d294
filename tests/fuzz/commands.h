/* Runs cpuwhy's commands inside the fuzzer, so that a file's values reach the ledger, the reports,
 * the findings and the renderers. */
#pragma once

#include "base/bytes.h"

/* Any `choice` stands for some command line. */
void commands_read(const void *file, size_t size, unsigned choice);
/* Gives `value` to some option that names no file and no program. */
void commands_try_value(const void *file, size_t size, unsigned choice, const char *value);
