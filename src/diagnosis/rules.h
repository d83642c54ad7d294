/* All the rules together. */
#pragma once

#include "diagnosis/finding.h"
#include "diagnosis/finding_kind.h"

void rules_apply(const struct survey *survey, finding_list *findings);

/* One for each id, and then a zeroed one. */
const struct finding_kind *rules_kinds(void);
