/* An audit in text. */
#pragma once

#include "audit/audit.h"
#include "render/page.h"

void render_text_audit(const struct page *page);
void text_audit_in_brief(FILE *out, const struct audit_event *event);
