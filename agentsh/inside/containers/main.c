/*
 * What stands between the agent and Debian's rootless Podman. It runs as the agent, and acts by the name
 * under which it was started. No limit rests on it.
 */
#include "inside/containers/crun.h"
#include "inside/containers/engine.h"
#include "inside/containers/service.h"
#include "lib/base/cleanup.h"
#include "lib/base/container_names.h"
#include "lib/base/text.h"
#include "lib/containers/docker_socket.h"
#include "lib/containers/own_ids.h"

#include <fcntl.h>

#define EXIT_ENGINE 125 /* as Docker's, for a failure of its own */

static int become(const char *program, char **argv, struct error *error)
{
    execv(program, argv);
    if (errno == ENOENT)
        return fail(error, ENOENT, "the host lacks %s; there, agentctl check names the packages to install",
                    program);
    return fail_errno(error, "can't run %s", program);
}

static int run_podman(char **argv, struct error *error)
{
    const int r = engine_prepare(argv, error);
    if (r < 0)
        return r;
    argv[0] = text_copy(PODMAN);
    return become(PODMAN, argv, error);
}

static int run_compose(char **argv, struct error *error)
{
    const int r = engine_prepare(argv, error);
    if (r < 0)
        return r;
    setenv("DOCKER_BUILDKIT", "0", 0); /* Podman's API has the classic builder alone */
    docker_socket_offer(argv);
    return become(COMPOSE, argv, error);
}

static int run_docker(char **argv, struct error *error)
{
    if (argv[1] && equal(argv[1], "compose")) {
        argv[1] = argv[0];
        return run_compose(argv + 1, error);
    }
    /* OCI's format would drop a Dockerfile's HEALTHCHECK and SHELL. */
    setenv("BUILDAH_FORMAT", "docker", 0);
    return run_podman(argv, error);
}

static int run_crun(char **argv, struct error *error)
{
    struct strings words = {0};

    const int r = crun_prepare(argv, &words, error);
    return r < 0 ? r : become(CRUN, words.items, error);
}

static bool has_map(const char *pid, const char *name)
{
    AUTO_FREE char *path = text_format("/proc/%s/%s", pid, name);
    AUTO_CLOSE int map = open(path, O_RDONLY | O_CLOEXEC);
    char first = 0;

    return read(map, &first, 1) == 1;
}

/* newuidmap and newgidmap: PID 0 OWN 1 1 FIRST 65536. Whichever comes first writes both. */
static int run_mapper(char **argv, struct error *error)
{
    const char *const shape[] = {argv[0], NULL, "0", NULL, "1", "1", NULL, "65536"};

    for (size_t i = 0; i < ARRAY_SIZE(shape); i++)
        if (!argv[i] || (shape[i] && !equal(argv[i], shape[i])))
            return fail(error, EINVAL, "the only map here is: PID 0 OWN-ID 1 1 FIRST-IN-/etc/subuid 65536");
    if (has_map(argv[1], "uid_map") && has_map(argv[1], "gid_map"))
        return 0;
    return own_ids_map((pid_t)strtol(argv[1], NULL, 10), error);
}

static int run(char **argv, struct error *error)
{
    static const struct {
        const char *name;
        int (*run)(char **argv, struct error *error);
    } commands[] = {{"docker", run_docker}, {"docker-compose", run_compose}, {"podman", run_podman},
                    {"crun", run_crun},     {"newuidmap", run_mapper},       {"newgidmap", run_mapper}};

    FOR_EACH (command, commands)
        if (equal(basename(argv[0]), command->name))
            return command->run(argv, error);
    if (argv[1] && equal(argv[1], SERVE_WORD) && argv[2] && argv[3])
        return service_run(argv, (int)strtol(argv[2], NULL, 10), (int)strtol(argv[3], NULL, 10), error);
    return fail(error, EINVAL,
                "run this program as docker or podman, in a sandbox with the preset containers");
}

int main(int argc, char **argv)
{
    struct error error = {""};

    if (argc > 0 && run(argv, &error) == 0)
        return EXIT_SUCCESS;
    fprintf(stderr, "agentsh: %s\n", error.text);
    return EXIT_ENGINE;
}
