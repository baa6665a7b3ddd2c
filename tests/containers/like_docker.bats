#!/usr/bin/env bats
# What people expect from Docker, and rootless Podman doesn't do by itself.
# tier: long
# layer: containers
load ../lib/helpers
load ../lib/network
load ../lib/containers

POLICY=('[policy]' 'use = containers' '[network]' 'allow = www.site.test:80')

setup_file() {
    start_registry
    install -Dm644 /dev/stdin /srv/www/file <<<served
    serve_files /srv/www
    make_agent bot "${POLICY[@]}"
    inside 'docker pull -q busybox'
}

setup() {
    write_policy bot "${POLICY[@]}"
}

@test "a container's user serves on port 80, published as 80, and an allowed host's port 80 is still that host's" {
    run inside 'docker run -d --user 999 -p 80:80 busybox sh -c "echo own >/tmp/file; exec httpd -f -h /tmp" >/dev/null
        curl -sf --retry 30 --retry-delay 1 --retry-all-errors localhost/file
        docker run --rm busybox wget -qO- http://host.containers.internal/file http://www.site.test/file'
    assert_output $'own\nown\nserved'
}

@test "low ports open only with containers, only in a network of the sandbox's own, and never the name server's" {
    local setting=/proc/sys/net/ipv4/ip_unprivileged_port_start
    run inside "cat $setting"
    assert_output 54
    write_policy bot '[network]' 'allow = www.site.test:80'
    run inside "cat $setting"
    assert_output 1024
    write_policy bot '[syscalls]' 'containers = yes' '[network]' 'mode = host'
    run inside "cat $setting"
    assert_output 1024
}

@test "--privileged needs no other option, with a CA or without" {
    run inside 'docker run --rm --privileged busybox echo ran'
    assert_output ran
    write_policy bot '[syscalls]' 'containers = yes'
    run inside 'docker run --rm --privileged busybox echo ran'
    assert_output ran
}
