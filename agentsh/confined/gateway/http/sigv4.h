/* AWS's Signature Version 4. Pure. */
#pragma once

#include "confined/gateway/http/head.h"
#include "lib/network/aws_credentials.h"

#define SHA256_HEX_SIZE 65

struct signed_request {
    const char *method, *target;
    const struct head *signed_fields; /* with Host and X-Amz-Date */
    const char *payload;              /* the body's digest, or what S3 takes in its place */
    const char *service, *region;
};

/* Leaves the buffer as it is. NULL is an empty one. */
void sigv4_digest(struct evbuffer *body, char out[SHA256_HEX_SIZE]);
/* The value of Authorization, for the caller to free. */
char *sigv4_authorization(const struct signed_request *request, const struct aws_credentials *credentials);
/* S3 has its own ways with paths and bodies. */
bool sigv4_is_s3(const char *service);
