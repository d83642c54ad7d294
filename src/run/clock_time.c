#include "run/clock_time.h"

#include <ctype.h>

#include "base/util.h"

/* Later years do not fit in the nanoseconds of an event. */
#define LAST_YEAR 2100

static const struct {
    const char *format;
    bool has_date;
    int64_t unit_ns;
} forms[] = {
    {"%F %T", true, SECOND},      {"%FT%T", true, SECOND},      {"%Y%m%dT%H%M%S", true, SECOND},
    {"%F %R", true, 60 * SECOND}, {"%FT%R", true, 60 * SECOND}, {"%T", false, SECOND},
    {"%R", false, 60 * SECOND},
};

static bool parse_zone(const char *text, enum zone *zone)
{
    text += *text == ' ';
    tzset();
    *zone = strcmp(text, "UTC") == 0 || strcmp(text, "Z") == 0 ? ZONE_UTC : ZONE_LOCAL;
    return *zone == ZONE_UTC || !*text || strcmp(text, tzname[0]) == 0 ||
           strcmp(text, tzname[1]) == 0;
}

bool clock_time_parse(const char *text, struct clock_time *clock)
{
    const char *rest = NULL;
    for (size_t i = 0; !rest && i < COUNT_OF(forms); i++) {
        *clock = (struct clock_time){.unit_ns = forms[i].unit_ns, .has_date = forms[i].has_date};
        rest = strptime(text, forms[i].format, &clock->fields);
    }
    if (rest && *rest == '.' && clock->unit_ns == SECOND) {
        for (const char *digit = rest + 1; isdigit((unsigned char)*digit); digit++)
            clock->unit_ns = max64(1, clock->unit_ns / 10);
        rest = units_parse_decimal(rest, SECOND, &clock->fraction_ns);
    }
    int year = clock->fields.tm_year + 1900;
    return rest && parse_zone(rest, &clock->zone) &&
           (!clock->has_date || (year >= 1970 && year <= LAST_YEAR));
}

static int64_t on_day(const struct clock_time *clock, const struct tm *day, int days_later)
{
    struct tm fields = clock->fields;
    fields.tm_year = day->tm_year;
    fields.tm_mon = day->tm_mon;
    fields.tm_mday = day->tm_mday + days_later;
    fields.tm_isdst = -1;
    return (int64_t)(clock->zone == ZONE_UTC ? timegm : mktime)(&fields) * SECOND +
           clock->fraction_ns;
}

int64_t clock_time_ns(const struct clock_time *clock, int64_t near_ns)
{
    if (clock->has_date)
        return on_day(clock, &clock->fields, 0);
    struct tm day = {0};
    time_t seconds = (time_t)(near_ns / SECOND);
    (clock->zone == ZONE_UTC ? gmtime_r : localtime_r)(&seconds, &day);
    int64_t same_day_ns = on_day(clock, &day, 0);
    int64_t other_day_ns = on_day(clock, &day, same_day_ns < near_ns ? 1 : -1);
    return llabs(other_day_ns - near_ns) < llabs(same_day_ns - near_ns) ? other_day_ns
                                                                        : same_day_ns;
}
