#include "page/html.h"

#include <inttypes.h>
#include <zlib.h>

#include "base/memory.h"
#include "base/quote.h"
#include "diagnosis/diagnosis.h"
#include "page/html_columns.h"
#include "page/html_part.h"
#include "page/html_stalls.h"
#include "render/escape.h"
#include "render/json.h"
#include "render/text/text.h"

/* The page counts nanoseconds in doubles, and needs a bit for a sign and one for a sum. */
#define LONGEST_NS (INT64_C(1) << 51)

static void add_word(facts *words, struct strpool *strings, const char *key, const char *word)
{
    AUTO_FREE char *quoted = word ? quote_for_shell(word) : NULL;
    facts_text(words, key, quoted ? strpool_add_text(strings, quoted) : NULL);
}

/* For the commands that the page suggests. */
static void put_words(FILE *out, const struct timeline *timeline)
{
    const struct analysis_context *context = &timeline->report.context;
    const struct symbol_options *symbols = timeline->options.symbols;
    const struct scope_text *scope = &context->scope->text;
    struct strpool strings = {0};
    facts words = {0};
    facts_bool(&words, "system_wide", scope->everything);
    add_word(&words, &strings, "input", context->recording);
    add_word(&words, &strings, "pid", scope->pids);
    add_word(&words, &strings, "tree", scope->trees);
    add_word(&words, &strings, "tid", scope->tids);
    add_word(&words, &strings, "cgroup", scope->cgroups);
    add_word(&words, &strings, "cpu", scope->cpus);
    add_word(&words, &strings, "symfs", symbols->symfs);
    add_word(&words, &strings, "kallsyms", symbols->kallsyms);
    add_word(&words, &strings, "vmlinux", symbols->vmlinux);
    fputs(",\"words\":", out);
    json_object(out, &words);
    vec_free(&words);
    strpool_free(&strings);
}

static void put_events(FILE *out, const struct source_info *info)
{
    fputs(",\"events\":[", out);
    for (size_t i = 0; i < info->sampled_count; i++) {
        fputs(i ? "," : "", out);
        escape_json(out, info->sampled[i].name);
    }
    fputc(']', out);
}

/* The stalls' stacks are numbered after the timeline's. */
static void put_stalls_and_stacks(FILE *out, const struct timeline *timeline, int64_t start_ns)
{
    struct html_stacks stacks = {0};
    vec_each (stack, &timeline->states.stacks.list)
        html_stacks_number(&stacks, *stack);
    html_put_stalls(out, diagnosis_stalls(timeline->options.findings), start_ns, &stacks);
    html_stacks_put(out, &stacks);
    html_stacks_free(&stacks);
}

/* The start is a string, because it may have more digits than a double. */
static void put_description(FILE *out, const struct page *page)
{
    const struct timeline *timeline = (const struct timeline *)page->report;
    const struct period *period = page->period;
    fprintf(out, "{\"start_ns\":\"%" PRId64 "\",\"length_ns\":%" PRId64 ",\"step_ns\":%" PRId64,
            period->start_ns, period->end_ns - period->start_ns,
            timeline_log_step_ns(timeline->log));
    fprintf(out, ",\"offset_ns\":%" PRId64, period->start_ns - period->window_ns);
    fprintf(out, ",\"is_partial\":%s", period->partial ? "true" : "false");
    fprintf(out, ",\"is_clear\":%s",
            diagnosis_verdict(timeline->options.findings) == VERDICT_CLEAR ? "true" : "false");
    AUTO_FREE char *end = text_program_end(page->report->context.info);
    fputs(",\"program_end\":", out);
    escape_json(out, end);
    AUTO_FREE char *unseen = text_say_unseen(page->report->context.info, ~0U);
    fputs(",\"unseen\":", out);
    escape_json(out, unseen);
    put_words(out, timeline);
    put_events(out, page->report->context.info);
    for (size_t i = 0; i < TIMELINE_TABLES; i++)
        json_table(out, &timeline->tables[i]);
    put_stalls_and_stacks(out, timeline, period->start_ns);
    fputs(",\"explain\":", out);
    render_json(&(struct page){.out = out, .report = timeline->options.findings, .period = period});
    fputc('}', out);
}

static void put_packed(FILE *out, const struct packed_text *packed)
{
    uLongf size = packed->text_size;
    AUTO_FREE Bytef *text = memory_zeroed(size, 1);
    uncompress(text, &size, packed->data, packed->size);
    fwrite(text, 1, size, out);
}

bool render_html(const struct page *page, struct error *error)
{
    int64_t length_ns = page->period->end_ns - page->period->start_ns;
    if (length_ns > LONGEST_NS)
        return error_set(error,
                         "this trace spans %.0f days, and a page holds 26; pick a part with "
                         "--time",
                         ratio(length_ns, 86400 * SECOND));
    put_packed(page->out, &html_head);
    fputs("<script type=\"application/json\">", page->out);
    html_columns_put_constants(page->out);
    fputs("</script>\n", page->out);
    FILE *description = html_part_open(page->out);
    if (description)
        put_description(description, page);
    if (!description || fclose(description) != 0 ||
        !html_columns_put(page->out, (const struct timeline *)page->report))
        return error_set(error, "out of memory for the page");
    put_packed(page->out, &html_tail);
    return true;
}
