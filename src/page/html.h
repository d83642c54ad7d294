/* The timeline page: web/ as the build bundled it, around the data of one trace. All of that data,
 * names included, is deflated and in base64, so no byte of a trace is ever markup. */
#pragma once

#include "render/page.h"

/* In zlib's format. */
struct packed_text {
    size_t text_size, size;
    const unsigned char *data;
};

/* What tools/embed.py makes of web/: the text before the data, and after it. */
extern const struct packed_text html_head, html_tail;

/* For a page whose report is a timeline. The caller checks its file for write errors. */
bool render_html(const struct page *page, struct error *error);
