VERSION := 0.3.0
PREFIX ?= /usr
BUILD ?= build
PKG_CONFIG ?= pkg-config
PAMDIR ?= $(shell $(PKG_CONFIG) --variable=libdir pam | sed 's|^/usr/lib64|/lib64|')/security
# Debian 12 has llhttp only as source. Where there is none, the library is linked.
LLHTTP_SOURCE ?= /usr/share/llhttp
LLHTTP_INCLUDE ?= /usr/share/include/llhttp
LLHTTP_FROM_SOURCE := $(wildcard $(LLHTTP_SOURCE)/llhttp.c)
LLHTTP_PACKAGE := $$(apt-cache pkgnames libllhttp-dev | grep . || echo node-llhttp)
# Static, so that one package serves Debian 12 and 13, which name the shared library differently.
FUSE_LIBS ?= -l:libfuse3.a
ifeq ($(origin CC),default)
CC := gcc
endif
BPF_CC ?= clang
OBJCOPY ?= objcopy

BUILD_PACKAGES := gcc make pkg-config scdoc libpam0g-dev libseccomp-dev libcryptsetup-dev libcap-dev \
	libjansson-dev libfuse3-dev libssl-dev libevent-dev libsystemd-dev libnghttp2-dev $(LLHTTP_PACKAGE) zlib1g-dev e2fsprogs \
	clang libbpf-dev libslurm-dev
DEB_PACKAGES := build-essential debhelper lintian
UNIT_PACKAGES := libcmocka-dev
TEST_PACKAGES := $(UNIT_PACKAGES) libclang-rt-dev
LINT_PACKAGES := clang clang-format clang-tidy python3 shellcheck flake8

WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes \
	-Wwrite-strings -Wvla -Wundef -Wimplicit-fallthrough -Wno-missing-field-initializers
CFLAGS ?= -O2 -g
OUR_CPPFLAGS := -std=gnu11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DPREFIX='"$(PREFIX)"' -DVERSION='"$(VERSION)"' \
	-DPAMDIR='"$(PAMDIR)"' -Iagentsh -isystem $(LLHTTP_INCLUDE) \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --silence-errors --cflags fuse3))
OUR_CFLAGS := $(WARNINGS) -fPIC -fvisibility=hidden -ffunction-sections -fdata-sections \
	-fstack-protector-strong -fstack-clash-protection -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=3 $(if $(CI),-Werror)
OUR_LDFLAGS := -Wl,-z,relro,-z,now,-z,noexecstack,--as-needed,--gc-sections

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(or $(filter-out %.bpf.c,$(wildcard $(1)/*.c $(1)/*/*.c)),$(error $(1) has no sources)))
archives = $(patsubst %,$(BUILD)/archives/%.a,$(1))
LINK = $(CC) $(CFLAGS) $(OUR_LDFLAGS) $(LDFLAGS) -o $@ $^
# Each program keeps only the libraries that it calls.
LIBS := -lseccomp -lcryptsetup -lcap -ljansson $(FUSE_LIBS) -lnghttp2 -lssl -lcrypto -levent_extra -levent_core -lsystemd -lbpf -lz -lpthread
LIBS += -lpam -lresolv $(if $(LLHTTP_FROM_SOURCE),,-lllhttp)

# The folders of agentsh/. They are listed, so that a missing one stops the build.
LIBRARIES := $(addprefix lib/,containers draft terminal git audit plan volume confine network seccomp host cli secrets policy base) $(if $(LLHTTP_FROM_SOURCE),llhttp)
HELPER_FOLDERS := $(addprefix root/,bpf-load draft-login init keeper keeper-start planner scope volume) \
	$(addprefix confined/,exec-check gateway key-reader logger make-ca renewer resolver tty-relay why) \
	$(addprefix inside/,connect containers draft mcp)
PROGRAM_FOLDERS := agentctl agentdraft inside/shell $(HELPER_FOLDERS)
FOLDERS := $(PROGRAM_FOLDERS) $(LIBRARIES)
# A program has the name of its folder.
HELPERS := $(notdir $(HELPER_FOLDERS))
PROGRAMS := $(notdir $(PROGRAM_FOLDERS))
folder_of = agentsh/$(filter $(1) %/$(1),$(PROGRAM_FOLDERS))
MANUALS := $(addprefix $(BUILD)/man/,agentdraft.1 agentsh.1 agentsh.conf.5 agentsh-audit.5 agentsh-volume.5 \
	agentsh-gateway.7 agentsh-mcp.7 agentctl.8 pam_agentsh.8)
MODULE := $(BUILD)/pam_agentsh.so
SLURM_PLUGIN := $(BUILD)/spank_agentsh.so
UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(wildcard tests/unit/*.c))
PROBES := $(patsubst tests/probes/%.c,$(BUILD)/probes/%,$(wildcard tests/probes/*.c))

.PHONY: dev-deps lines test-more test-long
.PHONY: all deps install stage unit quick test demo bench faults lint lint-c lint-shell lint-warnings format clean
.SECONDARY:
.SECONDEXPANSION:
.DELETE_ON_ERROR:
.PHONY: sanitized sanitize fuzz
.PHONY: uninstall deb

all: $(MODULE) $(SLURM_PLUGIN) $(PROGRAMS:%=$(BUILD)/bin/%) $(BUILD)/portable/shell $(BUILD)/portable/mcp $(BUILD)/portable/draft $(MANUALS)

# Rewritten when the flags change, so that `make install PREFIX=...` never installs stale paths.
FLAGS := $(CC) $(OUR_CPPFLAGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS)
ifneq ($(FLAGS),$(file <$(BUILD)/flags))
.PHONY: $(BUILD)/flags
endif
$(BUILD)/flags:
	@$(shell mkdir -p $(@D))$(file >$@,$(FLAGS))

$(BUILD)/obj/%.o: %.c $(BUILD)/flags
	@mkdir -p $(@D)
	$(CC) $(OUR_CPPFLAGS) $(CPPFLAGS) $(OUR_CFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

# These run in the kernel. The programs that load them have them built in.
COMPILE_BPF = $(BPF_CC) -target bpf -O2 -g -fdebug-prefix-map=$(CURDIR)=. -Wall -Wextra $(if $(CI),-Werror) -Iagentsh \
	-idirafter /usr/include/$(shell gcc -print-multiarch) -c -o $@ $<
$(BUILD)/steering.bpf.o: agentsh/lib/network/steering.bpf.c agentsh/lib/network/made_up_addresses.h
	$(COMPILE_BPF)
$(BUILD)/steering.bpf.bin: $(BUILD)/steering.bpf.o
	$(OBJCOPY) --input-target=elf64-little --output-target=binary --only-section=.text $< $@
$(BUILD)/obj/agentsh/lib/network/steering.o: $(BUILD)/steering.bpf.bin
$(BUILD)/obj/agentsh/lib/network/steering.o: OUR_CFLAGS += -Wa,-I$(BUILD)
$(BUILD)/hooks.bpf.o: agentsh/root/bpf-load/hooks.bpf.c $(wildcard agentsh/root/bpf-load/*.h agentsh/lib/audit/events/program_event.h)
	$(COMPILE_BPF)
$(BUILD)/obj/agentsh/root/bpf-load/main.o: $(BUILD)/hooks.bpf.o
$(BUILD)/obj/agentsh/root/bpf-load/main.o: OUR_CFLAGS += -Wa,-I$(BUILD)

$(BUILD)/obj/llhttp/%.o: $(LLHTTP_SOURCE)/%.c $(BUILD)/flags
	@mkdir -p $(@D)
	$(CC) -I$(LLHTTP_INCLUDE) -DLLHTTP_STRICT_MODE=1 $(CPPFLAGS) $(OUR_CFLAGS) $(CFLAGS) -w -c -o $@ $<

$(BUILD)/archives/llhttp.a: $(patsubst %,$(BUILD)/obj/llhttp/%.o,api http llhttp)
	@mkdir -p $(@D) && rm -f $@
	$(AR) rcs $@ $^

$(BUILD)/archives/%.a: $$(filter-out $(BUILD)/obj/agentsh/$$*/main.o,$$(call objects,agentsh/$$*))
	@mkdir -p $(@D) && rm -f $@
	$(AR) rcs $@ $^

$(BUILD)/bin/%: $$(call objects,$$(call folder_of,$$*)) $(call archives,$(LIBRARIES))
	@mkdir -p $(@D)
	$(LINK) -pie $(LIBS)

# For [filesystem] root, whose C library may be any, or none.
$(BUILD)/portable/%: $$(call objects,$$(call folder_of,$$*)) $(call archives,$(LIBRARIES))
	@mkdir -p $(@D)
	$(LINK) -static-pie -ljansson -lresolv

# It stays loaded after pam_end(), for a login program that has yet to fork.
$(MODULE): $(call objects,pam_module) $(call archives,lib/base)
	$(LINK) -shared -Wl,-z,defs,-z,nodelete -lpam -lcap

# Slurm's own functions come from the program that loads it.
$(SLURM_PLUGIN): $(call objects,agentsh/root/slurm) $(call archives,lib/base)
	$(LINK) -shared -lpam -lseccomp

$(BUILD)/unit/%: $(BUILD)/obj/tests/unit/%.o $(call archives,$(FOLDERS))
	@mkdir -p $(@D)
	$(LINK) -lcmocka $(LIBS)

$(BUILD)/probes/%: $(BUILD)/obj/tests/probes/%.o
	@mkdir -p $(@D)
	$(LINK) -lpam -lpthread -lsystemd

$(BUILD)/fail-allocation.so: $(BUILD)/obj/tests/faults/fail-allocation.o
	$(LINK) -shared

$(BUILD)/man/%: docs/man/%.scd
	@mkdir -p $(@D)
	scdoc <$< >$@

-include $(if $(wildcard $(BUILD)/obj),$(shell find $(BUILD)/obj -name '*.d'))

# What sudo builds in a person's clone becomes theirs, even if the build fails, so that they can rebuild and delete it.
# The test hosts' files must stay root's, and so aren't listed.
GIVE_TO_OWNER = chown --silent --no-dereference --from=0 --reference=$(BUILD)/..
OWNERS_FILES = $(addprefix $(BUILD)/,flags obj archives bin portable man *.so *.bpf.* deb *.deb)
FOR_OWNER = trap '$(GIVE_TO_OWNER) $(BUILD); $(GIVE_TO_OWNER) --recursive $(OWNERS_FILES) || true' EXIT INT;

install:
	@$(FOR_OWNER) $(MAKE) --no-print-directory all
	install -Dm644 $(MODULE) $(DESTDIR)$(PAMDIR)/pam_agentsh.so
	install -Dm644 -t $(DESTDIR)$(PREFIX)/lib/agentsh $(SLURM_PLUGIN)
	install -Dm644 config/slurm.pam $(DESTDIR)$(PREFIX)/share/agentsh/pam/slurm
	install -Dm644 config/ssh-draft.pam $(DESTDIR)$(PREFIX)/share/agentsh/pam/ssh-draft
	install -Dm755 $(BUILD)/bin/shell $(DESTDIR)$(PREFIX)/bin/agentsh
	install -Dm755 $(BUILD)/bin/agentdraft $(DESTDIR)$(PREFIX)/bin/agentdraft
	install -Dm755 $(BUILD)/portable/shell $(DESTDIR)$(PREFIX)/libexec/agentsh/portable$(PREFIX)/bin/agentsh
	install -Dm755 -t $(DESTDIR)$(PREFIX)/libexec/agentsh/portable$(PREFIX)/libexec/agentsh $(BUILD)/portable/mcp $(BUILD)/portable/draft
	install -Dm755 $(BUILD)/bin/agentctl $(DESTDIR)$(PREFIX)/sbin/agentctl
	install -Dm755 -t $(DESTDIR)$(PREFIX)/libexec/agentsh $(HELPERS:%=$(BUILD)/bin/%)
	install -Dm755 -t $(DESTDIR)$(PREFIX)/libexec/agentsh agentsh/inside/containers/no-sudo
	install -d $(DESTDIR)$(PREFIX)/libexec/agentsh/container-commands
	for name in docker docker-compose podman crun newuidmap newgidmap; do \
		ln -sf ../containers $(DESTDIR)$(PREFIX)/libexec/agentsh/container-commands/$$name || exit; done
	install -Dm644 -t $(DESTDIR)$(PREFIX)/share/agentsh/containers config/containers/*
	sed -i 's|@PREFIX@|$(PREFIX)|' $(DESTDIR)$(PREFIX)/share/agentsh/containers/containers.conf
	install -Dm644 -t $(DESTDIR)$(PREFIX)/share/agentsh config/defaults.conf config/agentsh.conf
	install -Dm644 -t $(DESTDIR)$(PREFIX)/share/agentsh/examples config/examples/*
	install -Dm644 -t $(DESTDIR)$(PREFIX)/share/agentsh/presets config/presets/*
	install -Dm644 config/agentctl.bash $(DESTDIR)$(PREFIX)/share/bash-completion/completions/agentctl
	install -Dm644 config/agentdraft.bash $(DESTDIR)$(PREFIX)/share/bash-completion/completions/agentdraft
	test -e $(DESTDIR)/etc/logrotate.d/agentsh || install -Dm644 config/logrotate.conf $(DESTDIR)/etc/logrotate.d/agentsh
	for page in $(MANUALS); do install -Dm644 -t $(DESTDIR)$(PREFIX)/share/man/man$${page##*.} $$page || exit; done
	$(if $(DESTDIR),,$(PREFIX)/sbin/agentctl finish-upgrade)

# agentctl disable refuses while an agent exists. A scratch install says which files are ours.
uninstall:
	rm -rf $(BUILD)/installed
	$(if $(DESTDIR),,$(PREFIX)/sbin/agentctl disable)
	$(MAKE) -s install DESTDIR=$(BUILD)/installed
	find $(BUILD)/installed ! -type d -printf '$(DESTDIR)/%P\0' | xargs -0 rm -f
	find $(BUILD)/installed -depth -type d -path '*/installed/*/agentsh*' -printf '$(DESTDIR)/%P\0' | \
		xargs -0 rmdir --ignore-fail-on-non-empty
	rm -rf $(BUILD)/installed

define UNSUPPORTED
Only Debian and Ubuntu are supported, and this is neither, so nothing was installed.
To build here anyway, install gcc, clang, make, pkg-config, scdoc, e2fsprogs, and the development files of
  pam libseccomp libcryptsetup libcap jansson fuse3 openssl libevent libsystemd libnghttp2 llhttp zlib libbpf slurm
with static copies of libc, jansson and fuse3.
"agentctl enable" refuses the PAM files of Fedora, RHEL and Arch, and an enforcing SELinux: see docs/systems.md
endef

apt_install = $(if $(wildcard /etc/debian_version),,$(error $(UNSUPPORTED))) \
	dpkg -s $(1) >/dev/null 2>&1 || { apt-get update -qq; \
	DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends $(1); }

deps:
	@$(call apt_install,$(BUILD_PACKAGES))

dev-deps:
	@$(call apt_install,$(BUILD_PACKAGES) $(TEST_PACKAGES) $(LINT_PACKAGES))

# dpkg-buildpackage cleans its tree and writes beside it, so it gets a copy.
DEB_SOURCES := COPYING Makefile README.md SECURITY.md agentsh config debian docs pam_module tests

deb:
	@$(call apt_install,$(BUILD_PACKAGES) $(DEB_PACKAGES))
	@$(FOR_OWNER) $(MAKE) --no-print-directory $(BUILD)/deb/built

$(BUILD)/deb/built: $$(shell find $(filter-out tests,$(DEB_SOURCES)))
	rm -rf $(@D) $(BUILD)/libpam-agentsh_*.deb
	mkdir -p $(@D)/agentsh
	cp -R $(DEB_SOURCES) $(@D)/agentsh
	cd $(@D)/agentsh && env -u MAKEFLAGS -u BUILD -u PREFIX -u PAMDIR dpkg-buildpackage --build=binary --no-sign
	cp $(@D)/libpam-agentsh_*.deb $(BUILD)
	touch $@

# What the test host installs.
stage: all $(PROBES) $(BUILD)/fail-allocation.so
	rm -rf $(BUILD)/stage
	$(MAKE) -s install DESTDIR=$(BUILD)/stage
	install -Dm755 -t $(BUILD)/stage/usr/local/bin $(PROBES)
	install -Dm644 -t $(BUILD)/stage/usr/local/lib $(BUILD)/fail-allocation.so

unit: $(UNIT_TESTS)
	for test in $^; do $$test || exit; done

# What a run on the test host needs, on a machine that may have nothing yet.
.PHONY: host-ready
host-ready: deps
	tests/deps
	$(MAKE) -s -j$$(nproc) stage

quick: host-ready
	@$(call apt_install,$(UNIT_PACKAGES))
	$(MAKE) -j$$(nproc) unit
	tests/run --quick

# The files that are marked "tier: first".
test:
	@$(call apt_install,$(BUILD_PACKAGES) $(UNIT_PACKAGES))
	tests/deps
	tests/host/image base >/dev/null & $(MAKE) -j$$(nproc) stage unit && wait $$!
	tests/run --tier first

# The rest of what every change must pass.
test-more: dev-deps
	tests/deps --all
	$(MAKE) -j$$(nproc) stage
	$(MAKE) sanitized
	tests/fuzz/run
	tests/run tests/sanitize/reports.bats
	tests/run --sanitized $(SANITIZED_SAMPLE)
	tests/run --tier more

# The files that are marked "tier: long".
test-long: dev-deps
	tests/deps --all
	$(MAKE) -j$$(nproc) stage
	tests/run --tier long

# Other systems: see docs/testing.md.
.PHONY: arm64 test-arm64 test-debian-13 test-debian-13-long
bats_files = $(patsubst %,tests/%.bats,$(1))

test-debian-13: host-ready
	TEST_SYSTEM=debian-13 tests/run $(call bats_files,login/ways_in login/fail_closed volume/workspace ctl/other_systems packaging/readme_package)
	TEST_SYSTEM=debian-13-sudo-rs tests/run $(call bats_files,login/ways_in login/fail_closed volume/workspace)

test-debian-13-long: host-ready
	TEST_SYSTEM=debian-13 tests/run $(call bats_files,login/terminals volume/volume_commands volume/volume_keys packaging/readme)
	TEST_SYSTEM=debian-13 tests/run --quick $(call bats_files,containers/containers containers/project)

arm64:
	@$(call apt_install,$(BUILD_PACKAGES) gcc-aarch64-linux-gnu mmdebstrap)
	tests/host/cross-build $(BUILD_PACKAGES)

test-arm64: arm64
	@$(call apt_install,qemu-system-arm)
	tests/deps
	TEST_SYSTEM=arm64 tests/run tests/arm64/calls.bats

SANITIZED_SAMPLE := $(call bats_files,login/ways_in network/network login/shell sandbox/policy_exec)
with_sanitizer = -s -j$$(nproc) -f tests/sanitize/Makefile SANITIZER=$(1) BUILD=build/sanitize/$(1)

# Builds with the sanitizers, and runs the unit tests so.
sanitized:
	$(MAKE) $(call with_sanitizer,undefined) install-undefined
	$(MAKE) $(call with_sanitizer,address) install-address fuzzers unit

sanitize: dev-deps
	tests/deps --all
	$(MAKE) -j$$(nproc) stage
	$(MAKE) sanitized
	tests/run --sanitized

SECONDS ?= 60
fuzz: dev-deps
	$(MAKE) $(call with_sanitizer,address) fuzzers
	tests/fuzz/run --seconds $(SECONDS) $(TARGETS)

demo: host-ready
	tests/demo

$(BUILD)/bench/export-filter: $(BUILD)/obj/tests/bench/export-filter.o $(call archives,$(LIBRARIES))
	@mkdir -p $(@D)
	$(LINK) $(LIBS)

faults: host-ready
	tests/host/run env FAULT_STRIDE=1 bats --tap --timing /src/tests/login/faults.bats
	tests/host/run env FAULT_STRIDE=1 bats --tap --timing /src/tests/network/faults_gateway.bats

.PHONY: soak mutations lint-mutations lint-includes lint-symbols lint-python
soak: host-ready
	tests/host/run python3 -Bu /src/tests/soak/main.py $(or $(LOGINS),5000) $(or $(SEED),1)

mutations: dev-deps
	tests/deps --all
	tests/mutations/run '$(ONLY)'

.PHONY: bench-stage bench-vm
BENCH = env $(if $(ROUNDS),ROUNDS=$(ROUNDS)) python3 -B /src/tests/bench/main.py

bench-stage: host-ready
	$(MAKE) -s $(BUILD)/bench/export-filter
	install -D -t $(BUILD)/stage/usr/local/bin $(BUILD)/bench/export-filter

# PARTS and ROUNDS narrow it: see docs/performance.md.
bench: bench-stage
	tests/bench/install-peers
	tests/host/run --layer bench /src/tests/host/under-systemd $(BENCH) $(PARTS)

bench-vm: bench-stage
	tests/deps --all
	tests/vm/run --timeout 1800 $(BENCH) emulated

FILES = $(shell find agentsh pam_module tests -name '*.[ch]' -not -path '*/node_modules/*')
SCRIPTS = $(shell grep -rlE --exclude-dir=node_modules '^\#(!.*\b(sh|bash|bats)$$| shellcheck shell=)' \
	.ci agentsh config debian tests)
PYTHON_FILES = $(sort $(shell find .ci agentsh config debian tests -name node_modules -prune -o -type f \
	\( -name '*.py' -print -o -exec awk 'FNR == 1 && /^\043!.*python/ { print FILENAME } { nextfile }' {} + \)))

lint: dev-deps
	$(MAKE) --no-print-directory lint-mutations lint-includes lint-symbols lint-c lint-shell lint-python lint-warnings

lint-mutations:
	tests/mutations/run --stale

lint-includes:
	tests/lint-includes

# Not among the product's objects, which .ci/run builds at the same time.
lint-symbols:
	$(MAKE) -s -j$$(nproc) symbols-of-objects BUILD=$(BUILD)/lint-gcc CC=gcc CFLAGS='-O2 -Werror'

.PHONY: symbols-of-objects
symbols-of-objects: $(call objects,pam_module) $(foreach folder,$(filter-out llhttp,$(FOLDERS)) root/slurm,$(call objects,agentsh/$(folder)))
	@tests/lint-symbols $^

lint-c:
	clang-format --dry-run --Werror $(FILES)
	printf '%s\n' $(filter-out %.bpf.c,$(filter %.c,$(FILES))) | xargs -P$$(nproc) -I{} clang-tidy --quiet {} -- $(OUR_CPPFLAGS)

lint-shell:
	shellcheck -x $(SCRIPTS)

lint-python:
	flake8 $(PYTHON_FILES)

lint-warnings:
	$(MAKE) -s -j$$(nproc) all BUILD=$(BUILD)/lint-gcc CC=gcc CFLAGS='-O2 -Werror'
	$(MAKE) -s -j$$(nproc) all BUILD=$(BUILD)/lint-clang CC=clang CFLAGS='-O2 -Werror'

# For docs/architecture.md.
lines:
	@for folder in pam_module agentsh/agent* $(wildcard $(patsubst %,agentsh/%/*,root confined inside lib)); do \
		echo "$$folder $$(find $$folder -name '*.c' | xargs cat | gcc -w -fpreprocessed -dD -E -P -x c - | grep -c .)"; done

format:
	clang-format -i $(FILES)

clean:
	rm -rf $(filter-out $(BUILD)/cache,$(wildcard $(BUILD)/*))
