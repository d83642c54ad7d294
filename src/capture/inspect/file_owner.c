#include "capture/inspect/file_owner.h"

#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <sys/socket.h>
#include <unistd.h>

/* As in "1: -> FLOCK  ADVISORY  WRITE 4412 fe:00:1310 0 EOF". Requests have the arrow, and follow
 * the lock that blocks them. */
static void read_locks(struct file_owners *owners)
{
    enum { NUMBER, CLASS, MODE, ACCESS, PID, FILE_ID, WORDS };
    AUTO_FCLOSE FILE *file = fopen("/proc/locks", "re");
    char line[256];
    int32_t holder = 0;
    while (file && fgets(line, sizeof(line), file)) {
        bool is_request = strstr(line, "->");
        char *words[WORDS] = {0}, *rest = NULL;
        for (int i = 0; i < WORDS; i++)
            words[i] = strtok_r(i ? NULL : line, " ->", &rest);
        const char *inode = words[FILE_ID] ? strrchr(words[FILE_ID], ':') : NULL;
        int32_t pid = !inode                                ? 0
                      : strcmp(words[CLASS], "OFDLCK") == 0 ? -1
                                                            : (int32_t)strtol(words[PID], NULL, 10);
        if (!is_request)
            holder = pid;
        else if (inode)
            vec_push(&owners->locks,
                     (struct blocked_lock){pid, holder, strtoull(inode + 1, NULL, 10)});
    }
    owners->has_locks = true;
}

/* False if the budget ends first. */
static bool list_all_files(struct file_owners *owners)
{
    const thread_view_list *threads = &owners->inspection->threads;
    for (; owners->listed < threads->count; owners->listed++) {
        const struct thread_view *thread = &threads->items[owners->listed];
        if (thread->tid != thread->pid)
            continue;
        if (!inspection_may_go_on(owners->inspection))
            return false;
        open_files_list(thread->pid, &owners->files);
    }
    return true;
}

static bool is_same_file(const struct open_file *a, const struct open_file *b)
{
    return a->inode == b->inode && a->device == b->device;
}

/* The locks that an open file has show in each process that shares it. The oldest of those is
 * taken, since the others have only inherited it. */
static int32_t find_sharer_among(const open_file_list *files, const struct open_file *file)
{
    char text[1024];
    int32_t found = 0;
    vec_each (other, files)
        if (is_same_file(other, file) && other->pid != file->pid &&
            (!found || other->pid < found) &&
            proc_read(text, sizeof(text), "/proc/%d/fdinfo/%d", other->pid, other->fd) &&
            strstr(text, "\nlock:"))
            found = other->pid;
    return found;
}

/* While the one that is known still has the lock, no other process's files need be read. */
static int32_t find_sharer(struct file_owners *owners, const struct open_file *file, int32_t known)
{
    open_file_list files = {0};
    if (known)
        open_files_list(known, &files);
    int32_t found = find_sharer_among(&files, file);
    vec_free(&files);
    if (found)
        return found;
    list_all_files(owners);
    return find_sharer_among(&owners->files, file);
}

int32_t file_owners_of_lock(struct file_owners *owners, const struct open_file *file, int32_t known)
{
    if (!owners->has_locks)
        read_locks(owners);
    vec_each (lock, &owners->locks) {
        if (lock->inode != file->inode || (lock->waiter != file->pid && lock->waiter != -1))
            continue;
        /* Which of a process's threads holds a lock against another, nothing tells. */
        if (lock->holder == file->pid)
            return 0;
        return lock->holder > 0 && !proc_has_ended(lock->holder) ? lock->holder
                                                                 : find_sharer(owners, file, known);
    }
    return 0;
}

/* The inode of its peer; 0 for a socket of another family, or of another network namespace. */
static uint64_t unix_peer(uint64_t inode)
{
    struct {
        struct nlmsghdr header;
        struct unix_diag_req body;
    } request = {{sizeof(request), SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST},
                 {.sdiag_family = AF_UNIX,
                  .udiag_ino = (uint32_t)inode,
                  .udiag_show = UDIAG_SHOW_PEER,
                  .udiag_cookie = {~0U, ~0U}}};
    struct {
        struct nlmsghdr header;
        struct unix_diag_msg body;
        struct nlattr attribute;
        uint32_t peer;
    } reply = {0};
    int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_SOCK_DIAG);
    if (fd < 0)
        return 0;
    bool has_peer = send(fd, &request, sizeof(request), 0) > 0 &&
                    recv(fd, &reply, sizeof(reply), 0) == sizeof(reply) &&
                    reply.header.nlmsg_type == SOCK_DIAG_BY_FAMILY &&
                    reply.attribute.nla_type == UNIX_DIAG_PEER;
    close(fd);
    return has_peer ? reply.peer : 0;
}

static bool has_one_thread(const struct inspection *inspection, int32_t pid)
{
    vec_each (thread, &inspection->threads)
        if (thread->pid == pid && thread->tid != pid)
            return false;
    return true;
}

/* Where several processes or threads could end the wait, it is up to none of them. */
int32_t file_owners_of_other_end(struct file_owners *owners, const struct open_file *file)
{
    struct open_file end = *file;
    if (file->type == S_IFSOCK)
        end.inode = unix_peer(file->inode);
    else if (file->type != S_IFIFO || file->access == (S_IRUSR | S_IWUSR))
        return 0;
    if (!end.inode || !list_all_files(owners))
        return 0;
    int32_t found = 0;
    vec_each (other, &owners->files) {
        if (!is_same_file(other, &end) || (file->type == S_IFIFO && other->access == file->access))
            continue;
        if (other->pid == file->pid || (found && other->pid != found))
            return 0;
        found = other->pid;
    }
    return found && has_one_thread(owners->inspection, found) ? found : 0;
}

void file_owners_free(struct file_owners *owners)
{
    vec_free(&owners->locks);
    vec_free(&owners->files);
}
