/* A detector adds findings about false figures or patterns in time, which no group of losses is. It
 * does not ask what else was found to decide whether to speak. NAME.c defines `NAME_detector`, and
 * is in the list `detectors` of src/meson.build. */
#pragma once

#include "diagnosis/wording/phrases.h"
#include "lists.h"

struct detector {
    void (*apply)(const struct diagnosis_input *input, finding_list *findings);
    const char *ids[4];    /* of all that it may find */
    unsigned capabilities; /* `watch` warns of a source that has none of these; or 0 */
    bool reads_profile;    /* and needs no scheduler events */
};

#define DECLARE_DETECTOR(name) extern const struct detector name##_detector;
EACH_DETECTOR(DECLARE_DETECTOR)
