/* Writes a recording as the events come. A chunk goes out in one write, at least twice in each
 * second of the trace, so whatever ends the process leaves all but the last moments readable. */
#pragma once

#include "event/source.h"
#include "formats/recording/chunk_ring.h"

struct recording_writer;

/* `name`, for messages, and `info` must outlive the writer. */
struct recording_writer *recording_writer_create(const char *name, const struct source_info *info);
void recording_writer_destroy(struct recording_writer *writer);

/* Hands over the file. Until then chunks stay in memory, so a trace that fails to start costs
 * nobody the file that it would have replaced. */
void recording_writer_start(struct recording_writer *writer, int fd);

/* In place of a file. The ring must outlive the writer. */
void recording_writer_divert(struct recording_writer *writer, struct chunk_ring *ring);

bool recording_writer_add(struct recording_writer *writer, const struct batch *batch,
                          struct error *error);

/* The time at which the last batch ended a chunk in the window; otherwise NO_VALUE. */
int64_t recording_writer_between_chunks(const struct recording_writer *writer);
/* Between chunks: the events of a saved state, and then its end. */
void recording_writer_add_saved(struct recording_writer *writer, const struct event *event);
bool recording_writer_end_state(struct recording_writer *writer, struct error *error);

/* If a checkpoint is due after the last batch, its time; otherwise NO_VALUE. */
int64_t recording_writer_checkpoint_due(const struct recording_writer *writer);
bool recording_writer_checkpoint(struct recording_writer *writer, const event_list *state,
                                 struct error *error);

/* Writes the final info, the index and the end mark, and closes the file. */
bool recording_writer_finish(struct recording_writer *writer, struct error *error);

int64_t recording_writer_bytes(const struct recording_writer *writer);

/* Spares the names in its open chunk from the pool's next sweep. */
void recording_writer_keep_names(const struct recording_writer *writer, struct strpool *strings);
