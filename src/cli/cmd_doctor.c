#include "capture/doctor.h"
#include "cli/command.h"
#include "render/escape.h"
#include "render/json.h"
#include "render/text/text.h"

#define ROW struct check

static const struct column columns[] = {
    COLUMN(name, NULL, COLUMN_TEXT, "what was checked"),
    COLUMN(status, NULL, COLUMN_TEXT,
           "ok; note, for a limit; or no, for a back end that does not work"),
    COLUMN(detail, NULL, COLUMN_TEXT, "what was found"),
    COLUMN(remedy, NULL, COLUMN_TEXT, "how to get more, or null"),
    {0},
};

static void print_text(const struct doctor *doctor)
{
    vec_each (check, &doctor->checks) {
        printf("%-4s  %s\n", check->status, check->name);
        text_wrap(stdout, 6, check->detail);
        if (check->remedy)
            printf("      -> %s\n", check->remedy);
    }
    if (doctor->backend)
        printf("\nLive tracing works here, with the %s back end%s.\n", doctor->backend,
               doctor->can_trace ? "" : ": give -p or a program");
    else
        puts("\nLive tracing does not work here. Reading files with -i needs none of this.");
}

static bool run(struct options *options, int *status, struct error *error)
{
    struct doctor doctor = {0};
    doctor_run(&doctor);
    if (options->json) {
        printf("{\"schema\":%d,\"can_trace\":%s", JSON_SCHEMA, doctor.can_trace ? "true" : "false");
        fputs(",\"backend\":", stdout);
        escape_json(stdout, doctor.backend);
        json_table(stdout, &TABLE("checks", columns, &doctor.checks));
        puts("}");
    } else {
        print_text(&doctor);
    }
    doctor_free(&doctor);
    return true;
}

const struct command command_doctor = {
    .name = "doctor",
    .summary = "what this kernel and user allow, and how to get more",
    .topic = TOPIC_WHAT_IS_SEEN,
    .groups = OPTIONS_JSON,
    .columns = columns,
    .run = run,
};
