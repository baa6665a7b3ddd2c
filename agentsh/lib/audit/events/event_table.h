/*
 * Every event of the audit log, one to a row. Whoever includes this defines EVENT() first.
 *
 * EVENT(its constant, its name in the log, the verb that `watch` shows, the function of event_lines.c that
 * words the rest of that line, what `log --help` says of it)
 *
 * agentsh-audit(5) gives each event's fields, and a test holds it to this table.
 */
// clang-format off
EVENT(SESSION_START,        "session_start",        "login",   describe_start,      "a login was let in")
EVENT(SESSION_END,          "session_end",          "end",     describe_end,        "it ended")
EVENT(LOGIN_REFUSED,        "login_refused",        "login",   describe_reason,     "a login was refused")
EVENT(COMMAND,              "command",              "asked",   describe_command,    "agentsh was asked to run something")
EVENT(PROGRAM,              "program",              "run",     describe_program,    "the kernel started a program")
EVENT(TOOL,                 "tool",                 "tool",    describe_tool,       "an MCP tool was called")
EVENT(UNLOCK,               "unlock",               "unlock",  describe_volume,     "the volume was opened")
EVENT(LOCK,                 "lock",                 "lock",    describe_volume,     "the volume was closed")
EVENT(UNLOCK_REFUSED,       "unlock_refused",       "unlock",  describe_reason,     "a client's key didn't open it")
EVENT(WORKSPACE_UNWRITABLE, "workspace_unwritable", "full",    describe_unwritable, "the workspace was full or read-only")
EVENT(SYSCALL_REFUSED,      "syscall_refused",      "syscall", describe_syscall,    "a system call was refused")
EVENT(EXEC_REFUSED,         "exec_refused",         "exec",    describe_syscall,    "a program was not allowed to start")
EVENT(NETWORK,              "network",              "connect", describe_connection, "a connection was allowed or refused")
EVENT(ANSWER,               "answer",               "answer",  describe_answer,     "the owner was asked about a connection")
EVENT(REQUEST,              "request",              "request", describe_request,    "a request to a service")
EVENT(ALTERED,              "altered",              "altered", describe_alteration, "the gateway changed what it had allowed")
EVENT(TRAFFIC,              "traffic",              "traffic", describe_traffic,    "the bytes to and from a host")
EVENT(LIMIT,                "limit",                "limit",   describe_limit,      "a limit struck")
EVENT(SANDBOX_RESET,        "sandbox_reset",        "reset",   describe_limit,      "a lingering sandbox made way for a login")
EVENT(DROPPED,              "dropped",              "dropped", describe_dropped,    "records are missing")
// clang-format on
