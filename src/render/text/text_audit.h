/* An audit in text. */
#pragma once

#include "render/page.h"
#include "report/audit/audit.h"

void render_text_audit(const struct page *page);
void text_audit_in_brief(FILE *out, const struct audit_event *event);
