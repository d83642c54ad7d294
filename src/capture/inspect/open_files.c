#include "capture/inspect/open_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/sysmacros.h>

#include "base/memory.h"
#include "base/units.h"
#include "base/util.h"

#define MOST_FILES 256

/* The link's own mode tells how the file was opened. A file server that is stuck must not be asked.
 */
static bool describe(int folder, const char *link, struct open_file *file)
{
    struct statx status, own;
    if (statx(folder, link, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO, &status) != 0)
        return false;
    file->type = status.stx_mode & S_IFMT;
    file->device = makedev(status.stx_dev_major, status.stx_dev_minor);
    file->inode = status.stx_ino;
    if (file->type == S_IFIFO && statx(folder, link, AT_SYMLINK_NOFOLLOW, STATX_MODE, &own) == 0)
        file->access = own.stx_mode & (S_IRUSR | S_IWUSR);
    return true;
}

bool open_file_read(int32_t pid, int fd, struct open_file *file)
{
    AUTO_FREE char *link = memory_printf("/proc/%d/fd/%d", pid, fd);
    *file = (struct open_file){pid, fd};
    return describe(AT_FDCWD, link, file);
}

void open_files_list(int32_t pid, open_file_list *files)
{
    AUTO_FREE char *path = memory_printf("/proc/%d/fd", pid);
    DIR *folder = opendir(path);
    if (!folder)
        return;
    const struct dirent *entry = readdir(folder);
    for (int count = 0; entry && count < MOST_FILES; entry = readdir(folder), count++) {
        int64_t fd = 0;
        if (!units_parse_integer(entry->d_name, INT32_MAX, &fd))
            continue;
        struct open_file file = {pid, (int)fd};
        if (describe(dirfd(folder), entry->d_name, &file))
            vec_push(files, file);
    }
    closedir(folder);
}
