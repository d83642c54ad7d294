#include "watch/incident.h"

#include "base/memory.h"
#include "base/units.h"
#include "render/escape.h"
#include "render/json.h"
#include "render/text/text.h"

void incident_line(FILE *out, const struct saving *saving)
{
    AUTO_FREE char *line = memory_printf("%s: %s: %s", saving->recording,
                                         saving->alarm.trigger->text, saving->alarm.summary);
    escape_terminal_text(out, line);
    fputc('\n', out);
}

void incident_json(FILE *out, const struct saving *saving)
{
    const struct alarm *alarm = &saving->alarm;
    facts list = {0};
    facts_number(&list, "schema", JSON_SCHEMA);
    facts_text(&list, "recording", saving->recording);
    facts_text(&list, "explanation", saving->explanation);
    facts_number(&list, "start_ns", saving->start_ns);
    facts_number(&list, "end_ns", saving->end_ns);
    facts_text(&list, "trigger", alarm->trigger->text);
    facts_text(&list, "summary", alarm->summary);
    facts_number(&list, "from_ns", alarm->start_ns);
    facts_number(&list, "to_ns", alarm->end_ns);
    facts_number(&list, "value_ns", alarm->value_ns);
    facts_number(&list, "cpu", alarm->cpu);
    facts_number(&list, "tid", alarm->tid);
    facts_number(&list, "pid", alarm->pid);
    facts_text(&list, "comm", *alarm->comm ? alarm->comm : NULL);
    facts_number(&list, "others", saving->others);
    facts_number(&list, "passed_over", saving->passed_over);
    json_object(out, &list);
    fputc('\n', out);
    vec_free(&list);
}

void incident_prose(FILE *out, const struct saving *saving)
{
    const struct alarm *alarm = &saving->alarm;
    AUTO_FREE char *text = memory_printf("%s: %s.\n", alarm->trigger->text, alarm->summary);
    struct phrase moment =
        units_date("%F %T UTC", ZONE_UTC, alarm->end_ns, saving->realtime_offset_ns);
    if (*moment.text)
        memory_append(&text, "That was at %s. ", moment.text);
    memory_append(&text, "The recording has %s before that moment, and %s after it.",
                  units_duration(max64(0, alarm->end_ns - saving->start_ns)).text,
                  units_duration(max64(0, saving->end_ns - alarm->end_ns)).text);
    if (saving->is_cramped)
        memory_append(&text, " There was no room for more; a larger --ring helps.");
    if (saving->others)
        memory_append(&text, " Triggers fired %s more time%s in it.",
                      units_count(saving->others).text, units_plural(saving->others));
    if (saving->passed_over)
        memory_append(&text, " They fired %s time%s in the cool-down before.",
                      units_count(saving->passed_over).text, units_plural(saving->passed_over));
    fputc('\n', out);
    text_wrap(out, 0, text);
}
