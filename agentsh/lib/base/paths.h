/* The names and places that several programs agree on. PREFIX comes from the Makefile. */
#pragma once

#define AGENT_GROUP "agentsh"
#define HELPER_ACCOUNT "_agentsh" /* runs whatever needs no root */
#define ACCOUNT_NAME_MAX 32
#define SERVICE_NAME_MAX 32
#define PRESET_NAME_MAX 28 /* with a number after it, it can name a service */

#define CONFIG_DIR "/etc/security/agentsh"
#define SITE_POLICY CONFIG_DIR "/agentsh.conf"
#define ACCOUNTS_DIR CONFIG_DIR "/accounts"
#define SITE_PRESETS CONFIG_DIR "/presets"
#define KEYS_DIR CONFIG_DIR "/keys"
#define SECRETS_DIR CONFIG_DIR "/secrets"
#define IMAGES_DIR "/var/lib/agentsh"
#define LOG_DIR "/var/log/agentsh"
#define AUDIT_LOG LOG_DIR "/audit.jsonl"
#define RUN_DIR "/run/agentsh"
/* Formats, for an account's name. */
#define AUTHORITY_FILE RUN_DIR "/%s.ca"
#define DEBUG_MARK_FILE RUN_DIR "/%s.debug"
#define TIMED_RULES_FILE RUN_DIR "/%s.timed"
#define LEDGER_FILE IMAGES_DIR "/%s.ledger"

#define DEFAULT_POLICY PREFIX "/share/agentsh/defaults.conf"
#define SHIPPED_PRESETS PREFIX "/share/agentsh/presets"
#define SHELL_PROGRAM PREFIX "/bin/agentsh"
#define CTL_PROGRAM PREFIX "/sbin/agentctl"
#define LIBEXEC_DIR PREFIX "/libexec/agentsh"
#define KEEPER_START_PROGRAM LIBEXEC_DIR "/keeper-start"
#define KEEPER_PROGRAM LIBEXEC_DIR "/keeper"
#define PLANNER_PROGRAM LIBEXEC_DIR "/planner"
#define INIT_PROGRAM LIBEXEC_DIR "/init"
#define DRAFT_LOGIN_PROGRAM LIBEXEC_DIR "/draft-login"
#define SCOPE_PROGRAM LIBEXEC_DIR "/scope"
#define VOLUME_PROGRAM LIBEXEC_DIR "/volume"
#define EXEC_CHECK_PROGRAM LIBEXEC_DIR "/exec-check"
#define TTY_RELAY_PROGRAM LIBEXEC_DIR "/tty-relay"
#define GATEWAY_PROGRAM LIBEXEC_DIR "/gateway"
#define RESOLVER_PROGRAM LIBEXEC_DIR "/resolver"
#define LOGGER_PROGRAM LIBEXEC_DIR "/logger"
#define MAKE_CA_PROGRAM LIBEXEC_DIR "/make-ca"
#define CONNECT_PROGRAM LIBEXEC_DIR "/connect"
#define KEY_READER_PROGRAM LIBEXEC_DIR "/key-reader"
#define RENEWER_PROGRAM LIBEXEC_DIR "/renewer"
#define BPF_LOAD_PROGRAM LIBEXEC_DIR "/bpf-load"
#define WHY_PROGRAM LIBEXEC_DIR "/why"
#define MCP_PROGRAM LIBEXEC_DIR "/mcp"
/* The programs that run inside, linked statically and at their usual paths, for a root of another system. */
#define PORTABLE_DIR LIBEXEC_DIR "/portable"

/* Inside a sandbox. */
#define WORKSPACE "/workspace"
#define DIRECTORY_VARIABLE "AGENTSH_DIRECTORY" /* where the login is to start */
#define SANDBOX_HOSTNAME "agentsh"
#define SANDBOX_SETTINGS RUN_DIR "/settings"
#define SANDBOX_INFO RUN_DIR "/info"
#define SANDBOX_INFO_JSON RUN_DIR "/info.json"

#define SYSTEM_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
