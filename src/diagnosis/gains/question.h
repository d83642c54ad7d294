/* A user's "what if", and the scenario that it stands for. */
#pragma once

#include "base/error.h"
#include "diagnosis/gains/gain.h"

struct faster {
    const char *name; /* of a thread or a function */
    double factor;
};

/* A zeroed one asks for the changes that are worth making. */
struct question {
    VEC(const char *) without; /* a finding's number or id */
    VEC(struct faster) faster;
    int64_t cpus;
};

/* Changes, as they are put together. Start with proposal_init(). */
struct proposal {
    const struct diagnosis_input *input;
    struct scenario scenario;
    enum refusal refusal;
    VEC(const struct finding *) fixed;
    char *text;
    int64_t finding; /* the number of the one that it fixes, if that is all it does; or NO_VALUE */
};

void proposal_init(struct proposal *proposal, const struct diagnosis_input *input);
void proposal_free(struct proposal *proposal);

/* A finding that it has fixed already changes nothing. */
void proposal_fix(struct proposal *proposal, const struct finding *finding);
/* Both return false if there is none of that name in the scope. */
bool proposal_speed_up_thread(struct proposal *proposal, struct faster faster);
bool proposal_speed_up_function(struct proposal *proposal, struct faster faster);
void proposal_set_cpus(struct proposal *proposal, int64_t cpus);
/* Makes the threads that do the work in the scope its targets. */
void proposal_aim_at_scope(struct proposal *proposal);

/* Fails on a name that the trace does not have. */
bool proposal_ask(struct proposal *proposal, const struct question *question,
                  const struct table *findings, struct error *error);

/* The program in the scope that ran most, or NULL. */
const struct program *question_main_program(const struct diagnosis_input *input);
