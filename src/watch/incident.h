/* An incident that `watch` has saved, in each of its forms. */
#pragma once

#include "watch/alarm.h"

void incident_line(FILE *out, const struct saving *saving);
void incident_json(FILE *out, const struct saving *saving);
/* The paragraph that opens its explanation. */
void incident_prose(FILE *out, const struct saving *saving);
