#include "symbol/runtimes/recognition.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/util.h"
#include "base/words.h"
#include "lists.h"
#include "symbol/procfs.h"

#define READS_TO_OPEN 100000
#define READS_FOR_A_STACK 20000
/* One that is starting is tried at each stack at first, and then at one in this many. */
#define EAGER_TRIES 64

#define DECLARE(name) extern const struct runtime_class name##_runtime;
#define ADDRESS(name) &name##_runtime,
EACH_RUNTIME(DECLARE)
static const struct runtime_class *const classes[] = {EACH_RUNTIME(ADDRESS) NULL};

struct recognition {
    const struct runtime_class *class;
    struct target target;
    struct cached_image *cached; /* it may outlast its mapping */
    struct runtime *runtime;     /* NULL until it is first needed */
    enum runtime_state state;
    bool is_denied; /* its memory, or the way to have its frames copied */
    int64_t tries;
};

/* The file stands for one address space, so it reads nothing after an exec or an exit. */
static bool read_memory(const struct target *target, uint64_t address, void *out, size_t size)
{
    return pread(target->fd, out, size, (off_t)address) == (ssize_t)size;
}

static const struct runtime_class *class_of(struct image *image)
{
    for (size_t i = 0; !image->was_searched && !image->runtime && classes[i]; i++)
        if (gelf_getclass(image->file.elf) == ELFCLASS64 && classes[i]->is_in(image))
            image->runtime = classes[i];
    image->was_searched = true;
    return image->runtime;
}

bool recognition_is_machinery(struct image *image)
{
    return class_of(image) && *image->runtime->files;
}

static void attach(struct address_space *process, struct cached_image *cached, struct target target)
{
    target.process = process;
    process->recognition = NEW(struct recognition);
    *process->recognition = (struct recognition){cached->image->runtime, target, cached};
    cached->users++;
}

/* A run time may map a part of its code a second time, as V8 does. */
static uint64_t bias_of(const struct address_space *process, const struct origin *origin)
{
    const struct region *largest = NULL;
    vec_each (region, &process->regions)
        if (region->origin->mapping.path == origin->mapping.path &&
            (!largest || region->end - region->start > largest->end - largest->start))
            largest = region;
    uint64_t bias = 0;
    return largest && largest->origin != origin &&
                   layout_bias(&origin_image(origin)->layout, &largest->origin->mapping, &bias)
               ? bias
               : origin->bias;
}

void recognise_in(struct image_cache *image_cache, struct address_space *process,
                  const struct origin *origin, struct strpool *strings)
{
    struct image *image = origin_image(origin);
    if (!process->recognition && image && class_of(image))
        attach(process, origin->cached,
               (struct target){image, origin->mapping.path, bias_of(process, origin), strings,
                               image_cache, .read = read_memory});
}

void recognise_by_name(struct image_cache *image_cache, struct address_space *process,
                       struct region *region, struct strpool *strings)
{
    const char *path = region->origin->mapping.path;
    for (size_t i = 0; path && !process->recognition && classes[i]; i++)
        if (words_have(classes[i]->files, basename(path), WORD_AT_START) &&
            image_cache_image(image_cache, process, region))
            recognise_in(image_cache, process, region->origin, strings);
}

void recognition_inherit(struct address_space *child, const struct address_space *parent)
{
    if (parent->recognition)
        attach(child, parent->recognition->cached, parent->recognition->target);
}

static bool create_runtime(struct recognition *recognition, int32_t pid)
{
    char path[32];
    snprintf(path, sizeof(path), "/proc/%d/mem", procfs_living_thread(pid));
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    recognition->is_denied = fd < 0 && (errno == EACCES || errno == EPERM);
    if (fd < 0)
        return false;
    recognition->runtime = memory_zeroed(1, recognition->class->size);
    *recognition->runtime = (struct runtime){recognition->class, recognition->target};
    recognition->runtime->target.fd = fd;
    return true;
}

const char *runtime_label(const struct runtime *runtime)
{
    AUTO_FREE char *label = memory_printf("%s%s%s", runtime->class->name,
                                          *runtime->version ? " " : "", runtime->version);
    return strpool_add_text(runtime->target.strings, label);
}

static void tell(struct recognition *recognition, int32_t pid)
{
    const struct symbol_options *options = &recognition->target.image_cache->options;
    bool is_known = recognition->state == RUNTIME_READ;
    if (options->on_runtime)
        recognition->is_denied =
            !options->on_runtime(options->context, pid, recognition->runtime, is_known) && is_known;
}

/* A chain of frames comes with stamps that tell whether its code is still the same. */
static bool is_too_late(const struct recognition *recognition)
{
    return recognition->target.image_cache->is_late && !recognition->class->merge;
}

struct runtime *recognition_open(struct address_space *process)
{
    struct recognition *recognition = process->recognition;
    if (!recognition || is_too_late(recognition))
        return NULL;
    if (recognition->state == RUNTIME_STARTING &&
        (++recognition->tries <= EAGER_TRIES || recognition->tries % EAGER_TRIES == 0) &&
        (recognition->runtime || create_runtime(recognition, process->pid))) {
        recognition->runtime->target.reads_left = READS_TO_OPEN;
        recognition->state = recognition->class->open(recognition->runtime);
        if (recognition->state != RUNTIME_STARTING)
            tell(recognition, process->pid);
    }
    if (recognition->state != RUNTIME_READ || recognition->is_denied || !recognition->runtime)
        return NULL;
    recognition->runtime->target.reads_left = READS_FOR_A_STACK;
    return recognition->runtime;
}

void recognition_open_early(struct address_space *process)
{
    if (process->recognition && process->recognition->class->merge)
        recognition_open(process);
}

const struct target *recognition_target(const struct address_space *process)
{
    return &process->recognition->target;
}

enum flaw recognition_flaw(const struct address_space *process)
{
    const struct recognition *recognition = process->recognition;
    return recognition->is_denied || is_too_late(recognition) ? FLAW_RUNTIME_UNREAD
           : recognition->state == RUNTIME_UNKNOWN            ? FLAW_RUNTIME_UNKNOWN
                                                              : FLAW_NONE;
}

void recognition_keep_names(struct recognition *recognition)
{
    if (!recognition)
        return;
    strpool_keep(recognition->target.strings, recognition->target.path);
    if (recognition->runtime && recognition->class->forget_names)
        recognition->class->forget_names(recognition->runtime);
}

void recognition_destroy(struct recognition *recognition)
{
    if (!recognition)
        return;
    if (recognition->runtime) {
        if (recognition->class->close)
            recognition->class->close(recognition->runtime);
        close(recognition->runtime->target.fd);
        free(recognition->runtime);
    }
    recognition->cached->users--;
    free(recognition);
}
