/* Reads the pages of the file argv[1] through a mapping, round and round. */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int fd = open(argv[argc - 1], O_RDONLY);
    off_t size = lseek(fd, 0, SEEK_END);
    volatile char *pages = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
    if (pages == MAP_FAILED)
        return 1;
    for (off_t at = 0;; at = (at + 4096) % size)
        (void)pages[at];
}
