/* Profiles, and their differences, in text. */
#pragma once

#include "render/page.h"

/* A `limit` of 0 is the default number of rows. */
void render_text_profile(const struct page *page, size_t limit);
void render_text_wall(const struct page *page, size_t limit);
void render_text_diff(const struct page *page, size_t limit);

void render_folded_profile(const struct page *page);
void render_folded_wall(const struct page *page);
