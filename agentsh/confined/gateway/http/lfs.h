/* Git LFS asks at one path whether it is to download or to upload, and only the body says which. */
#pragma once

#include "confined/gateway/bodies/body_verdict.h"
#include "confined/gateway/http/head.h"
#include "lib/base/json.h"

#define LFS_BODY_MAX (4 << 20)
#define LFS_TYPE "application/vnd.git-lfs+json"

/* By any reading of a path from request_path_read(). */
bool is_lfs_batch(const char *method, const char *path);
/* Whoever may push to a repository may upload to it. */
bool lfs_may_upload(const struct access *access, const struct endpoint *host, const char *path);

/* Each returns whether the request passes. */
bool lfs_judge_head(const struct head *request, struct verdict *verdict);
/* GitLab sends each object back with all that it came with, and a link there would pass for the server's. */
bool lfs_judge_objects(json_t *body, struct verdict *verdict);
/* For one that may only download. */
bool lfs_judge_body(json_t *body, const char *path, struct verdict *verdict);
/* Whether the release of a lock leaves other people's alone. */
bool lfs_judge_unlock(json_t *body, struct verdict *verdict);

/* Writes a refusal as git-lfs shows it. */
void lfs_write_error(const struct refusal *refusal, struct evbuffer *out);
