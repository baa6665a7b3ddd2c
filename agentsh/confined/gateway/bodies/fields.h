/* Holds a request's body against an API's rules. Pure. */
#pragma once

#include "confined/gateway/bodies/api.h"
#include "confined/gateway/bodies/body_verdict.h"

/* What a request says of its own cost. It starts as zeros. */
struct order {
    char model[MODEL_NAME_SIZE];
    bool is_model_in_path; /* then the body can't name a cheaper one */
    enum tier tier;
    bool is_regional;
    uint64_t maximum, answers; /* 0 if it doesn't say */
    uint64_t images, searches;
    unsigned costs; /* of all the rules that it met */
};

/* Returns whether it passes. */
bool fields_judge(const struct api_reader *api, int place, const json_t *body, struct verdict *verdict,
                  struct order *order);
/* The same for a model's name, wherever that was found. */
bool model_judge(const struct api_reader *api, const char *name, struct verdict *verdict,
                 struct order *order);
