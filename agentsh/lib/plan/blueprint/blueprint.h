/* What a policy asks for, on this host. None of this runs as root at a login: see root/planner/main.c. */
#pragma once

#include "lib/base/files.h"
#include "lib/plan/blueprint/layout.h"
#include "lib/plan/sealed/sealed.h"

struct blueprint {
    struct policy policy;
    struct bytes profile;
    struct layout layout;
    uint32_t first_container_id; /* 0 for none */
};

/* `file`, if not NULL, stands in for the account's own. Free `out` whatever the result. */
int blueprint_read(const struct account *account, const char *file, struct blueprint *out,
                   struct error *error);
/* The rest of that, for one that has only its policy. */
int blueprint_draw(const struct account *account, struct blueprint *out, struct error *error);
void blueprint_free(struct blueprint *blueprint);

/* Fills in all of `out` but its filter and most inputs. plan_verify() has yet to accept it. */
int blueprint_seal(const struct blueprint *blueprint, const struct account *account, struct sealed_plan *out,
                   struct error *error);
