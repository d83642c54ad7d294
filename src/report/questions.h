/* The questions that cpuwhy answers, and which of them a trace has the events for. */
#pragma once

#include "report/report.h"

struct question_row {
    const char *id, *question, *command;
    const char *lacks; /* NULL if it can be answered */
};

typedef VEC(struct question_row) question_rows;

extern const struct column questions_columns[];

question_rows questions_ask(const struct source_info *info, const struct tally *tally);
