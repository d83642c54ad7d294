/* One part of the page's data: deflated, in base64, in an element. It is written as it comes. */
#pragma once

#include <stdio.h>

/* A stream that writes a part to `out`, and ends it when it is closed. NULL if memory is short. */
FILE *html_part_open(FILE *out);
