# shellcheck shell=bash
# Gives a test host its own cgroup in every hierarchy, below the caller's.

# Prints "TYPE MOUNTPOINT OPTIONS" for each hierarchy.
cgroup_hierarchies() {
    awk '$3 ~ /^cgroup2?$/ && $2 ~ "^/sys/fs/cgroup" && !seen[$2]++ { print $3, $2, $4 }' /proc/self/mounts
}

has_only_cgroup2() {
    [[ -e /sys/fs/cgroup/cgroup.controllers ]]
}

# Prints the directory of this process's cgroup in the hierarchy of TYPE MOUNTPOINT OPTIONS.
own_cgroup() {
    local type=$1 mountpoint=$2 options=$3 controllers path mounted_root
    mounted_root=$(findmnt -n -o FSROOT -M "$mountpoint" | tail -n 1)
    while IFS=: read -r _ controllers path; do
        if [[ $type == cgroup2 && -z $controllers || $type == cgroup && ,$options, == *,"$controllers",* ]]; then
            echo "$mountpoint/${path#"$mounted_root"}"
        fi
    done </proc/$$/cgroup
}

# Version 2 hands controllers down only from a cgroup with no process, so this one steps into a leaf.
delegate_controllers() {
    local cgroup=$1 leaf=$2 controller
    mkdir -p "$cgroup/$leaf"
    echo $$ >"$cgroup/$leaf/cgroup.procs"
    for controller in cpu memory pids; do
        echo "+$controller" >"$cgroup/cgroup.subtree_control" || return
    done
}

# Makes the cgroups called NAME and prints their directories.
make_cgroups() {
    local name=$1 type mountpoint options parent
    while read -r type mountpoint options; do
        parent=$(own_cgroup "$type" "$mountpoint" "$options")
        mkdir "$parent/$name"
        echo "$parent/$name"
        if [[ $type == cgroup && -e $parent/cpuset.cpus ]]; then
            cat "$parent/cpuset.cpus" >"$parent/$name/cpuset.cpus"
            cat "$parent/cpuset.mems" >"$parent/$name/cpuset.mems"
        fi
    done < <(cgroup_hierarchies)
}

# Mounts every hierarchy below ROOT; in a cgroup namespace each shows the host's own part.
mount_cgroups() {
    local root=$1 type mountpoint options
    has_only_cgroup2 || mount -t tmpfs -o mode=755 tmpfs "$root/sys/fs/cgroup"
    while read -r type mountpoint options; do
        mkdir -p "$root$mountpoint"
        mount -t "$type" -o "$options,rw" "$type" "$root$mountpoint"
    done < <(cgroup_hierarchies)
}
