/* It reads /proc/PID/net, which unlike sock_diag reaches into any network namespace. */
#include "capture/inspect/listeners.h"

#include <netinet/tcp.h>
#include <sys/xattr.h>

#include "base/memory.h"
#include "capture/inspect/open_files.h"

/* In /proc/net/unix: the flag of a listener, and the state of a connection not yet accepted. */
#define UNIX_ACCEPTS 0x10000
#define UNIX_CONNECTING 2
#define MOST_WORDS 10
/* A list of sockets serves for as long as the process had been known when it was made, since a
 * server opens them as it starts; but for no longer than this. */
#define LONGEST_NS (60 * SECOND)
/* A program's processes are much alike. Once a round has been through this many of their files
 * and found no listener, the others wait for the next. */
#define MOST_FILES_IN_VAIN 64

/* Reading one of TCP's takes milliseconds, however few sockets it has. */
enum table { TABLE_TCP, TABLE_TCP6, TABLE_UNIX, TABLES };

struct known_socket {
    uint64_t inode;
    enum table table;
};

struct sockets {
    VEC(struct known_socket) inodes; /* that listen, or may */
    uint64_t network;                /* its namespace */
    int64_t met_ns, listed_ns, seen_ns;
    bool has_queue; /* in the last round */
};

struct round {
    struct map tables; /* that have been read, with their namespaces */
    struct map queues;
    struct map files_in_vain; /* by program */
};

static size_t split(char *line, char *words[MOST_WORDS])
{
    size_t count = 0;
    char *rest = NULL;
    while (count < MOST_WORDS && (words[count] = strtok_r(count ? NULL : line, " \n", &rest)))
        count++;
    return count;
}

static FILE *open_table(int32_t pid, const char *name)
{
    AUTO_FREE char *path = memory_printf("/proc/%d/net/%s", pid, name);
    return fopen(path, "re");
}

/* Listeners come first, and their receive queue is that of connections. */
static void read_tcp(int32_t pid, const char *name, struct map *queues)
{
    enum { STATE = 3, QUEUES = 4, INODE = 9 };
    AUTO_FCLOSE FILE *file = open_table(pid, name);
    char line[512], *words[MOST_WORDS];
    if (!file || !fgets(line, sizeof(line), file))
        return;
    while (fgets(line, sizeof(line), file) && split(line, words) > INODE &&
           strtol(words[STATE], NULL, 16) == TCP_LISTEN) {
        const char *received = strchr(words[QUEUES], ':');
        map_put(queues, strtoull(words[INODE], NULL, 10))->number =
            received ? strtol(received + 1, NULL, 16) : 0;
    }
}

/* A connection that waits has its listener's path. */
static void read_unix(int32_t pid, struct map *queues)
{
    enum { FLAGS = 3, STATE = 5, INODE = 6, PATH = 7 };
    AUTO_FCLOSE FILE *file = open_table(pid, "unix");
    char line[512], *words[MOST_WORDS];
    struct strpool paths = {0};
    struct map listening = {0}, waiting = {0};
    while (file && fgets(line, sizeof(line), file)) {
        if (split(line, words) <= PATH)
            continue;
        if (strtol(words[FLAGS], NULL, 16) & UNIX_ACCEPTS)
            map_put(&listening, strtoull(words[INODE], NULL, 10))->pointer =
                (void *)strpool_add_text(&paths, words[PATH]);
        else if (strtol(words[STATE], NULL, 16) == UNIX_CONNECTING)
            map_put(&waiting, (uintptr_t)strpool_add_text(&paths, words[PATH]))->number++;
    }
    map_each (socket, &listening)
        map_put(queues, socket->key)->number =
            map_put(&waiting, (uintptr_t)socket->pointer)->number;
    map_free(&listening);
    map_free(&waiting);
    strpool_free(&paths);
}

/* TABLES for a socket that is in none. */
static enum table table_of(const struct open_file *file)
{
    char protocol[32] = "";
    AUTO_FREE char *link = memory_printf("/proc/%d/fd/%d", file->pid, file->fd);
    getxattr(link, "system.sockprotoname", protocol, sizeof(protocol) - 1);
    if (strstr(protocol, "TCP"))
        return strstr(protocol, "v6") ? TABLE_TCP6 : TABLE_TCP;
    return after_prefix(protocol, "UNIX") ? TABLE_UNIX : TABLES;
}

static void read_table(struct round *round, int32_t pid, uint64_t network, enum table table)
{
    if (table == TABLES || map_put(&round->tables, map_pair(network, table))->number++)
        return;
    if (table == TABLE_UNIX)
        read_unix(pid, &round->queues);
    else
        read_tcp(pid, table == TABLE_TCP ? "tcp" : "tcp6", &round->queues);
}

/* Returns how many files the process has. */
static size_t list_sockets(int32_t pid, struct sockets *sockets)
{
    open_file_list files = {0};
    struct stat status;
    AUTO_FREE char *path = memory_printf("/proc/%d/ns/net", pid);
    sockets->network = stat(path, &status) == 0 ? status.st_ino : 0;
    sockets->inodes.count = 0;
    open_files_list(pid, &files);
    vec_each (file, &files)
        if (file->type == S_IFSOCK)
            vec_push(&sockets->inodes, (struct known_socket){file->inode, table_of(file)});
    size_t count = files.count;
    vec_free(&files);
    return count;
}

/* A healthy server, too, has a connection waiting now and then, so a queue counts for what it has
 * had in two rounds running. */
static void look_at(struct listeners *listeners, const struct inspection *inspection,
                    struct round *round, const struct thread_view *thread, struct sockets *sockets)
{
    int64_t now_ns = inspection->now_ns, backlog = 0;
    int64_t *in_vain = &map_put(&round->files_in_vain, (uintptr_t)thread->program)->number;
    size_t files = 0;
    if (*in_vain < MOST_FILES_IN_VAIN &&
        (!sockets->listed_ns ||
         now_ns - sockets->listed_ns > min64(sockets->listed_ns - sockets->met_ns, LONGEST_NS))) {
        files = list_sockets(thread->pid, sockets);
        sockets->listed_ns = now_ns;
    }
    if (!sockets->listed_ns)
        return;
    size_t count = 0;
    sockets->has_queue = false;
    vec_each (each, &sockets->inodes) {
        read_table(round, thread->pid, sockets->network, each->table);
        const struct map_entry *now = map_find(&round->queues, each->inode);
        const struct map_entry *before = map_find(&listeners->queues, each->inode);
        if (!now)
            continue;
        sockets->inodes.items[count++] = *each;
        sockets->has_queue |= now->number > 0;
        backlog += before ? min64(now->number, before->number) : 0;
    }
    sockets->inodes.count = count;
    bool listens = count > 0;
    *in_vain += listens ? 0 : (int64_t)files;
    if (listens != thread->listens || backlog != thread->backlog)
        inspection_tell(inspection, thread,
                        (struct event){.kind = EVENT_LISTEN, .flags = listens, .value = backlog});
}

static void free_processes(struct map *processes)
{
    map_each (entry, processes) {
        vec_free(&((struct sockets *)entry->pointer)->inodes);
        free(entry->pointer);
    }
    map_free(processes);
}

static void forget_ended(struct listeners *listeners, const struct inspection *inspection)
{
    struct map kept = {0};
    vec_each (thread, &inspection->threads) {
        struct sockets *sockets = map_get(&listeners->processes, (uint64_t)thread->pid);
        if (sockets) {
            map_put(&kept, (uint64_t)thread->pid)->pointer = sockets;
            map_remove(&listeners->processes, (uint64_t)thread->pid);
        }
    }
    free_processes(&listeners->processes);
    listeners->processes = kept;
}

void listeners_inspect(struct listeners *listeners, struct inspection *inspection)
{
    struct round round = {0};
    int64_t since_ns = max64(inspection->window_ns, listeners->read_ns - LONG_SLEEP_NS);
    forget_ended(listeners, inspection);
    vec_each (thread, &inspection->threads) {
        struct sockets *sockets = map_get(&listeners->processes, (uint64_t)thread->pid);
        bool is_asked = thread->in_scope && inspection->is_narrowed;
        bool is_due = view_has_run_since(thread, since_ns) ||
                      (sockets ? sockets->has_queue || !sockets->listed_ns : is_asked);
        if (!is_due || (sockets && sockets->seen_ns == inspection->now_ns))
            continue;
        if (!inspection_may_go_on(inspection))
            break;
        if (!sockets) {
            sockets = map_put(&listeners->processes, (uint64_t)thread->pid)->pointer =
                NEW(struct sockets);
            sockets->met_ns = inspection->now_ns;
        }
        sockets->seen_ns = inspection->now_ns;
        look_at(listeners, inspection, &round, thread, sockets);
    }
    map_free(&round.tables);
    map_free(&round.files_in_vain);
    map_free(&listeners->queues);
    listeners->queues = round.queues;
    listeners->read_ns = inspection->now_ns;
}

void listeners_free(struct listeners *listeners)
{
    free_processes(&listeners->processes);
    map_free(&listeners->queues);
}
