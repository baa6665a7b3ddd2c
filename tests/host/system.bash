# shellcheck shell=bash
# The system that a test host runs: TEST_SYSTEM, or else this machine's own. See tests/README.md.
# shellcheck disable=SC2034 # for the scripts that source this

machine_suite=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
suite=$machine_suite
foreign_architecture=

case ${TEST_SYSTEM-} in
'') ;;
debian-12) suite=bookworm ;;
debian-13 | debian-13-sudo-rs) suite=trixie ;;
arm64) foreign_architecture=arm64 ;;
*)
    echo "$0: unknown system \"$TEST_SYSTEM\"; use debian-12, debian-13, debian-13-sudo-rs or arm64" >&2
    exit 125
    ;;
esac

# This machine's own Debian sources, for the chosen release.
debian_sources() {
    # shellcheck disable=SC2016 # apt expands these
    apt-get indextargets --format 'deb $(REPO_URI) $(CODENAME) $(COMPONENT)' 'Origin: Debian' 'Created-By: Packages' |
        sed -n "s/ $machine_suite\b/ $suite/p" | sort -u
}

apt_options() {
    apt-config dump | grep -E '^Acquire::(Check-|https?::Proxy)' || true
    echo 'Acquire::Languages "none"; Acquire::Retries "3";'
}

# unpack_packages DIRECTORY PACKAGE...: their files and their dependencies', with a merged /usr. None of their scripts runs.
unpack_packages() {
    local target=$1 included=("${@:2}") sources
    mapfile -t sources < <(debian_sources)
    mkdir -p "$target"/usr/{bin,lib,sbin}
    ln -s usr/{bin,lib,sbin} "$target"
    unshare --mount mmdebstrap --quiet --mode=root --variant=extract --format=tar "${included[@]/#/--include=}" --aptopt="$(apt_options)" \
        --architectures="${foreign_architecture:-$(dpkg --print-architecture)}" "$suite" - "${sources[@]}" |
        tar -C "$target" --keep-directory-symlink --exclude=./{dev,var,usr/share/{doc,info,locale,man}} -x
}
