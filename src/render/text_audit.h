/* An audit has no ledger behind it, and so no page. */
#pragma once

#include "audit/audit.h"

void render_text_audit(FILE *out, const struct audit *audit);
