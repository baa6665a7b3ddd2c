/* Running git: in the person's project, or in a repository of ours, which obeys nobody's settings. */
#pragma once

#include "lib/git/file_names.h"

#include <sys/types.h>

/* Empty for none. */
struct object_id {
    char hex[65];
};

/* Whether the text begins with an object's id. */
bool object_id_parse(const char *text, struct object_id *out);

static inline bool same_object(const struct object_id *a, const struct object_id *b)
{
    return equal(a->hex, b->hex);
}

struct repository {
    char *git_directory; /* NULL for git to find it in `work_tree` itself */
    char *work_tree;
    bool is_store;            /* only the settings in the repository itself count */
    char *scratch_index;      /* where lib/git/trees.c may keep an index of its own */
    struct strings variables; /* NAME=VALUE, for each git */
    struct strings options;   /* for before the command */
};

void repository_free(struct repository *repository);
/* Turns off each hook that these settings name, as git config -z --list printed them. */
void repository_disable_hooks(struct repository *repository, const struct bytes *settings);

/* All but `in` may be left out. */
struct git_call {
    const struct repository *in;
    const char *directory;       /* where it runs, if not at the top */
    const char *index;           /* another index file */
    const struct strings *paths; /* further arguments, after a -- */
    const struct strings *input; /* for standard input, each ended by a newline, */
    bool nul_input;              /* or by a NUL */
    int input_fd;                /* or this */
    size_t output_limit;         /* beyond it, git is stopped and the result is -EFBIG */
    bool may_say_no;             /* status 1 is an answer, which is returned */
    bool warns;                  /* what it says is passed on even if it succeeds */
    bool *has_warned;            /* set if it says anything and succeeds */
};

struct git_job {
    struct git_call call;
    const char *name;
    pid_t pid;
    int output, complaints;
};

#define AUTO_GIT_JOB CLEANUP(git_abandon) struct git_job

/* The caller may read job->output by itself before it calls git_finish(). */
int git_start(struct git_call call, const char *const arguments[], struct git_job *job, struct error *error);
/* `out` may be NULL. A failure is told in git's own words. */
int git_finish(struct git_job *job, struct bytes *out, struct error *error);
void git_abandon(struct git_job *job);

int git_run(struct git_call call, const char *const arguments[], struct bytes *out, struct error *error);
/* Adds each line that it prints. */
int git_lines(struct git_call call, const char *const arguments[], struct strings *out, struct error *error);
/* Adds each record that it prints with -z. */
int git_records(struct git_call call, const char *const arguments[], struct strings *out,
                struct error *error);
/* The same for a job that was started earlier. */
int git_finish_records(struct git_job *job, struct strings *out, struct error *error);
/* Adds those of the ids whose objects the repository has. */
int git_present(const struct repository *in, const struct strings *ids, struct strings *out,
                struct error *error);
/* For a command that prints an object's id. */
int git_object(struct git_call call, const char *const arguments[], struct object_id *out,
               struct error *error);

#define IN(...) ((struct git_call){__VA_ARGS__})
#define ARGUMENTS(...) ((const char *const[]){__VA_ARGS__, NULL})
