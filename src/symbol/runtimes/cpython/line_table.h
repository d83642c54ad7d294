/* The three ways in which CPython has spelt the lines of a function's instructions. */
#pragma once

#include "base/bytes.h"

/* The line of the instruction that is `offset` bytes into the code; 0 if it has none. */
uint32_t python_line(int minor, struct cursor table, uint32_t first_line, int64_t offset);
