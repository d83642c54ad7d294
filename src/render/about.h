/* What every result says about its source, its program and its quality, as named values. The
 * caller frees each list. */
#pragma once

#include "report/report.h"

facts about_source(const struct source_info *info);
facts about_scope(const struct scope *scope);
facts about_program(const struct analysis_context *context);
facts about_quality(const struct source_info *info, const struct tally *tally);

/* A value as plain text, empty for null. It may point into `buffer`. */
const char *about_value(const struct fact *fact, char buffer[32]);
