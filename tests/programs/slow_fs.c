/* Usage: slow_fs CALL
 * Mounts a FUSE file system with one file on ./mount, in a mount namespace of its own. A thread
 * makes that call on it again and again, and each answer takes 10 ms. */
#define _GNU_SOURCE
#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/fuse.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define ROUNDS 30
#define FILE_NODE 2

static struct fuse_attr attributes_of(uint64_t node)
{
    return (struct fuse_attr){
        .ino = node, .size = 1 << 20, .nlink = 1, .mode = node == FILE_NODE ? S_IFREG : S_IFDIR};
}

static void answer(int device, const struct fuse_in_header *request)
{
    union {
        char zeros[256];
        struct fuse_init_out init;
        struct fuse_entry_out entry;
        struct fuse_attr_out attr;
        struct fuse_open_out open;
        struct fuse_write_out write;
        struct fuse_statfs_out statfs;
    } body = {0};
    size_t size = 0;
    switch (request->opcode) {
    case FUSE_INIT:
        body.init = (struct fuse_init_out){FUSE_KERNEL_VERSION, 31, .max_write = 4096};
        size = sizeof(body.init);
        break;
    case FUSE_LOOKUP:
        body.entry = (struct fuse_entry_out){FILE_NODE, .attr = attributes_of(FILE_NODE)};
        size = sizeof(body.entry);
        break;
    case FUSE_GETATTR:
    case FUSE_SETATTR:
        body.attr.attr = attributes_of(request->nodeid);
        size = sizeof(body.attr);
        break;
    case FUSE_OPEN:
    case FUSE_OPENDIR:
        body.open.open_flags = FOPEN_DIRECT_IO;
        size = sizeof(body.open);
        break;
    case FUSE_READ:
        size = 1;
        break;
    case FUSE_WRITE:
        body.write.size = 1;
        size = sizeof(body.write);
        break;
    case FUSE_STATFS:
        size = sizeof(body.statfs);
        break;
    case FUSE_FORGET:
    case FUSE_BATCH_FORGET:
    case FUSE_INTERRUPT:
        return;
    }
    int error = request->opcode == FUSE_GETXATTR ? -ENOSYS : 0;
    struct fuse_out_header head = {sizeof(head) + size, error, request->unique};
    usleep(10000);
    writev(device, (struct iovec[]){{&head, sizeof(head)}, {&body, size}}, 2);
}

static void serve(int device)
{
    static _Alignas(8) char request[FUSE_MIN_READ_BUFFER * 2];
    prctl(PR_SET_NAME, "server");
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    while (read(device, request, sizeof(request)) > 0)
        answer(device, (void *)request);
    _exit(0);
}

static void make_call(const char *call, int file, int folder, int sink)
{
    char room[1024] = "";
    struct stat status;
    struct statvfs space;
    posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
    long result = !strcmp(call, "read")       ? read(file, room, 1)
                  : !strcmp(call, "write")    ? write(file, room, 1)
                  : !strcmp(call, "getdents") ? getdents64(folder, room, sizeof(room))
                  : !strcmp(call, "open")     ? open("mount/file", O_RDONLY)
                  : !strcmp(call, "close")    ? close(dup(file))
                  : !strcmp(call, "stat")     ? stat("mount/file", &status)
                  : !strcmp(call, "statfs")   ? statvfs("mount", &space)
                  : !strcmp(call, "chmod")    ? fchmod(file, 0600)
                                              : sendfile(sink, file, &(off_t){0}, 1);
    if (result < 0)
        err(1, "%s", call);
}

int main(int count, char **words)
{
    char options[80];
    int device = open("/dev/fuse", O_RDWR);
    snprintf(options, sizeof(options), "fd=%d,rootmode=40000,user_id=0,group_id=0", device);
    mkdir("mount", 0700);
    if (device < 0 || unshare(CLONE_NEWNS) || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) ||
        mount("slow", "mount", "fuse", 0, options))
        err(1, "cannot mount");
    if (fork() == 0)
        serve(device);

    int file = open("mount/file", O_RDWR);
    int folder = open("mount", O_RDONLY);
    int sink = open("/dev/null", O_WRONLY);
    prctl(PR_SET_NAME, "client");
    for (int round = 0; round < ROUNDS; round++)
        make_call(words[1], file, folder, sink);
    umount2("mount", MNT_FORCE | MNT_DETACH);
    wait(NULL);
}
