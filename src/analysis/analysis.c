#include "analysis/analysis.h"

#include "base/memory.h"

void *analysis_create(size_t size, const struct analysis *prototype,
                      const struct analysis_context *context)
{
    struct analysis *analysis = memory_zeroed(1, size);
    *analysis = *prototype;
    analysis->context = *context;
    ledger_attach(context->ledger, &analysis->sink);
    return analysis;
}

void analysis_destroy(struct analysis *analysis)
{
    if (analysis)
        analysis->release(analysis);
    free(analysis);
}
