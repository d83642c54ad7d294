/* Stacks and chains in text. */
#pragma once

#include "render/text/text.h"
#include "report/links.h"
#include "report/stack_view.h"

#define CHAIN_INDENT 3
#define CHAIN_LABEL_WIDTH 8

/* Starts a line with the indent and `label`, which may be empty. */
void text_label(FILE *out, const char *label);

/* "holder[12] waits: timer (clock_nanosleep)", without a line end. */
void text_link(FILE *out, const struct link_row *link);
/* A line for each link, with its share. */
void text_chain(FILE *out, const struct table *chain);
/* The frames, innermost first, as many to a line as fit. */
void text_stack(FILE *out, const struct stack_view *view);
