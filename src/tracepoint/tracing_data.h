/* The formats of a kernel's tracepoints, as perf stores them, and binary records read through them.
 * Vendor kernels move fields and change what states mean, so nothing about a layout is assumed. */
#pragma once

#include "base/bytes.h"
#include "base/strpool.h"
#include "tracepoint/tracepoint.h"

struct tracing_data;
struct tracing_format;

/* NULL if `data` is not tracing data, or is damaged. Decoded texts are interned in `strings`. */
struct tracing_data *tracing_data_parse(struct cursor data, struct strpool *strings);
/* For the running kernel, whose formats are added one by one. That returns the id, or -1. */
struct tracing_data *tracing_data_create(struct strpool *strings);
int tracing_data_add(struct tracing_data *tracing, const char *system, const char *text,
                     size_t size);
void tracing_data_destroy(struct tracing_data *tracing);

/* That of the tracepoint with this id, or NULL; `tracing` may be NULL too. */
const struct tracing_format *tracing_data_format(const struct tracing_data *tracing, uint64_t id);
const char *tracing_format_name(const struct tracing_format *format);
/* Returns the id of the event that has this field, or -1. */
int tracing_data_find_field(const struct tracing_data *tracing, const char *event, const char *name,
                            int *offset);
/* Whether it only shows who is running. */
bool tracing_format_is_other(const struct tracing_format *format);

/* Fills in the kind, the fields, the context and the owner's tid. False if the data is too short.
 * `format` is the likely one, or NULL; the data has the last word. */
bool tracing_data_decode(struct tracing_data *tracing, const struct tracing_format *format,
                         const uint8_t *data, size_t size, struct tracepoint *point);

/* The same in two steps, for a caller that has a path of its own for each usual shape. */
enum tracing_shape { SHAPE_ANY, SHAPE_SWITCH, SHAPE_WAKE };

enum tracing_shape tracing_shape_of(const struct tracing_format *format, const uint8_t *data,
                                    size_t size);
bool tracing_decode_switch(struct tracing_data *tracing, const struct tracing_format *format,
                           const uint8_t *data, struct tracepoint *point);
bool tracing_decode_wake(struct tracing_data *tracing, const struct tracing_format *format,
                         const uint8_t *data, struct tracepoint *point);

/* Whether there is a format for this kind of tracepoint, which means that it was recorded. */
bool tracing_data_has(const struct tracing_data *tracing, enum tracepoint_kind kind,
                      enum irq_class class);

/* Spares the names that it remembers from its pool's next sweep. */
void tracing_data_keep_names(const struct tracing_data *tracing);
