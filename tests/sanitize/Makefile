# The product's own rules, with a sanitizer. The top Makefile runs this once for each SANITIZER.
override CC := clang
override CFLAGS := -O1 -g -fno-omit-frame-pointer -U_FORTIFY_SOURCE -fsanitize=undefined
ifeq ($(SANITIZER),address)
# With the fuzzers' counters, so that one build serves them too.
override CFLAGS += -fsanitize=address,fuzzer-no-link -fno-sanitize-recover=all
else
# This needs no runtime, which couldn't start inside sshd, or report under the volume server's filter.
override CFLAGS += -fsanitize-trap=undefined -ftrap-function=report_undefined
endif

include Makefile

REPORTING := $(addprefix $(BUILD)/obj/tests/sanitize/,report.o $(SANITIZER).o)
FUZZERS := $(patsubst tests/fuzz/%.c,$(BUILD)/fuzz/%,$(wildcard tests/fuzz/*.c))
FILTERED := $(addprefix $(BUILD)/bin/,agentctl exec-check gateway key-reader logger make-ca renewer resolver tty-relay why)
INSTALLED := $(BUILD)/../stage
# clang 14's shadow memory collides with a PIE where the kernel randomizes 32 bits of its address.
LIBS += -no-pie

.PHONY: fuzzers install-address install-undefined

# These run while a report is being made.
$(REPORTING): override CFLAGS := -O1 -g -U_FORTIFY_SOURCE
$(MODULE) $(PROGRAMS:%=$(BUILD)/bin/%) $(BUILD)/faulty: $(REPORTING)
$(FILTERED): $(BUILD)/obj/tests/sanitize/filters.o
$(FILTERED): LIBS += -Wl,--wrap=seccomp_load
$(BUILD)/fuzz/gateway: LIBS += -Wl,--wrap=message_send,--wrap=dial_start
$(BUILD)/fuzz/answers: LIBS += -Wl,--wrap=message_send
$(BUILD)/fuzz/logger: LIBS += -Wl,--wrap=log_file_append
$(BUILD)/fuzz/keeper: LIBS += -Wl,--wrap=log_send,--wrap=status_begin,--wrap=reload_begin,--wrap=write_setting_at

$(BUILD)/faulty: $(BUILD)/obj/tests/sanitize/faulty.o
	$(LINK) $(LIBS)

$(BUILD)/fuzz/%: $(BUILD)/obj/tests/fuzz/%.o $(call archives,$(FOLDERS))
	@mkdir -p $(@D)
	$(LINK) -fsanitize=fuzzer $(LIBS)

fuzzers: $(FUZZERS)

install-address: $(addprefix $(BUILD)/bin/,$(filter-out volume,$(PROGRAMS))) $(BUILD)/faulty
	install -D $(BUILD)/bin/shell $(INSTALLED)$(PREFIX)/bin/agentsh
	install -D $(BUILD)/bin/agentctl $(INSTALLED)$(PREFIX)/sbin/agentctl
	install -D $(BUILD)/bin/agentdraft $(INSTALLED)$(PREFIX)/bin/agentdraft
	install -D -t $(INSTALLED)$(PREFIX)/libexec/agentsh $(addprefix $(BUILD)/bin/,$(filter-out volume,$(HELPERS)))
	install -D $(BUILD)/faulty $(INSTALLED)/usr/local/bin/faulty-address

install-undefined: $(MODULE) $(BUILD)/bin/volume $(BUILD)/faulty
	install -Dm644 -t $(INSTALLED)$(PAMDIR) $(MODULE)
	install -D -t $(INSTALLED)$(PREFIX)/libexec/agentsh $(BUILD)/bin/volume
	install -D $(BUILD)/faulty $(INSTALLED)/usr/local/bin/faulty-undefined
