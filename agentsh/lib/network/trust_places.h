/* Where certificates are kept, on the host and in a sandbox that has services. */
#pragma once

#include "lib/base/paths.h"

#include <unistd.h>

#define SANDBOX_AUTHORITY RUN_DIR "/ca.crt"     /* the account's CA alone */
#define SANDBOX_BUNDLE RUN_DIR "/ca-bundle.crt" /* that, and all that the host trusts */
#define SANDBOX_JAVA_STORE RUN_DIR "/cacerts"   /* the same, for Java */

/* The variables by which clients take another bundle than their own. */
static const char *const bundle_variables[] = {
    "SSL_CERT_FILE",  "CURL_CA_BUNDLE",    "REQUESTS_CA_BUNDLE", "PIP_CERT",
    "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO", "AWS_CA_BUNDLE",      "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH"};

/* For Chromium, for Chrome, and for the Chrome that Playwright and Puppeteer download. */
static const char *const chromium_policies[] = {"/etc/chromium/policies/managed/agentsh.json",
                                                "/etc/opt/chrome/policies/managed/agentsh.json",
                                                "/etc/opt/chrome_for_testing/policies/managed/agentsh.json"};

#define JAVA_STORES "/usr/lib/jvm/*/lib/security/cacerts"
#define BUNDLE_MAX (8 << 20)

static inline const char *host_bundle(void)
{
    static const char red_hat[] = "/etc/pki/tls/certs/ca-bundle.crt";
    return access(red_hat, F_OK) == 0 ? red_hat : "/etc/ssl/certs/ca-certificates.crt";
}
