/* The report behind `explain`: every rule's findings, ranked, then the ledger in brief. */
#pragma once

#include "report/report.h"

enum { DIAGNOSIS_FINDINGS, DIAGNOSIS_CPUS, DIAGNOSIS_THREADS, DIAGNOSIS_SITES };

enum verdict { VERDICT_CLEAR, VERDICT_UNDETERMINED, VERDICT_WARNING };

extern const struct column diagnosis_columns[];

struct report *diagnosis_report_create(const struct analysis_context *context);

/* Undetermined: nothing warns but the trace's own losses, or half of its CPU time is unknown. */
enum verdict diagnosis_verdict(const struct report *report);
