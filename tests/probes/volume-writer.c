/*
 * volume-writer write DIRECTORY COUNT   writes COUNT files, printing "synced N" once each is on disk, and
 * then rewrites a spare one until it is killed or a write fails volume-writer verify DIRECTORY COUNT  checks
 * every byte of the first COUNT volume-writer direct FILE COUNT       writes and reads back COUNT MiB with
 * O_DIRECT, from an odd address
 */
#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define FILE_SIZE 70001
#define ODD_OFFSET 512

static void fill(unsigned char *data, size_t size, uint32_t seed)
{
    for (size_t i = 0; i < size; i++) {
        seed = seed * 1664525 + 1013904223;
        data[i] = (unsigned char)(seed >> 24);
    }
}

static int open_numbered(unsigned number, int flags)
{
    char name[16];

    snprintf(name, sizeof(name), "%u", number);
    const int fd = open(name, flags, 0600);
    if (fd < 0)
        err(1, "open %s", name);
    return fd;
}

static void write_file(unsigned number)
{
    static unsigned char data[FILE_SIZE];

    fill(data, sizeof(data), number);
    const int fd = open_numbered(number, O_WRONLY | O_CREAT | O_TRUNC);
    if (write(fd, data, sizeof(data)) != FILE_SIZE || fsync(fd) < 0 || close(fd) < 0)
        err(1, "write %u", number);
}

static void verify_file(unsigned number)
{
    static unsigned char expected[FILE_SIZE], found[FILE_SIZE + 1];

    fill(expected, sizeof(expected), number);
    const int fd = open_numbered(number, O_RDONLY);
    if (read(fd, found, sizeof(found)) != FILE_SIZE || memcmp(found, expected, FILE_SIZE) != 0)
        errx(1, "file %u is damaged", number);
    close(fd);
}

static void round_trip(const char *path, size_t size)
{
    unsigned char *out = aligned_alloc(4096, size + 4096), *in = aligned_alloc(4096, size + 4096);

    const int fd = open(path, O_RDWR | O_CREAT | O_DIRECT, 0600);
    if (fd < 0 || !out || !in)
        err(1, "%s", path);
    fill(out + ODD_OFFSET, size, 1);
    if (pwrite(fd, out + ODD_OFFSET, size, 0) != (ssize_t)size ||
        pread(fd, in + ODD_OFFSET, size, 0) != (ssize_t)size)
        err(1, "%s", path);
    if (memcmp(in + ODD_OFFSET, out + ODD_OFFSET, size) != 0)
        errx(1, "%s reads back differently", path);
}

int main(int argc, char **argv)
{
    const unsigned count = argc == 4 ? (unsigned)strtoul(argv[3], NULL, 10) : 0;

    if (count == 0)
        errx(2, "usage: volume-writer write|verify|direct PATH COUNT");
    if (strcmp(argv[1], "direct") == 0) {
        round_trip(argv[2], (size_t)count << 20);
        return 0;
    }

    const int writing = strcmp(argv[1], "write") == 0;
    if ((writing && mkdir(argv[2], 0700) < 0) || chdir(argv[2]) < 0)
        err(1, "%s", argv[2]);
    for (unsigned number = 1; number <= count; number++) {
        if (writing) {
            write_file(number);
            dprintf(STDOUT_FILENO, "synced %u\n", number);
        } else {
            verify_file(number);
        }
    }
    if (!writing)
        return 0;
    for (;;)
        write_file(0);
}
