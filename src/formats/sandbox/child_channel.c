#include "formats/sandbox/child_channel.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio_ext.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/memory.h"

#define MOST_MEMORY ((rlim_t)384 << 20)
#define PATIENCE_S 5
/* A library may go through the whole trace before it gives the first event. */
#define BYTES_A_SECOND (20 << 20)
#define PROGRESS_STEP 4096
#define COMPLAINT_BYTES 16384

void child_channel_be_patient(const struct child_channel *channel)
{
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = channel->patience_s}, NULL);
}

/* A damaged size must not take the machine's memory. ASan's own is beyond any such limit. */
static void confine(struct child_channel *channel)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_DUMPABLE, 0);
#ifndef __SANITIZE_ADDRESS__
    setrlimit(RLIMIT_DATA, &(struct rlimit){MOST_MEMORY, MOST_MEMORY});
#endif
    signal(SIGPIPE, SIG_DFL);
    signal(SIGINT, SIG_IGN); /* the parent decides what Ctrl-C means */
    __fpurge(stdout);
    channel->complaints = memfd_create("complaints", 0);
    dup2(channel->complaints, STDOUT_FILENO);
    dup2(channel->complaints, STDERR_FILENO);
    child_channel_be_patient(channel);
}

void child_channel_run(struct notes *notes, int out, uint64_t size, child_channel_reader *read,
                       const void *subject)
{
    static char buffer[32 << 10];
    struct child_channel channel = {notes, fdopen(out, "w"),
                                    .patience_s = PATIENCE_S + (long)(size / BYTES_A_SECOND)};
    setvbuf(channel.out, buffer, _IOFBF, sizeof(buffer));
    confine(&channel);
    if (read(&channel, subject))
        notes->delivery = DELIVERY_WHOLE;
    fflush(channel.out);
    _exit(0);
}

bool child_channel_fail(struct child_channel *channel, enum delivery delivery, const char *format,
                        ...)
{
    struct notes *notes = channel->notes;
    if (notes->delivery)
        return false;
    va_list args;
    va_start(args, format);
    vsnprintf(notes->cause, sizeof(notes->cause), format, args);
    va_end(args);
    notes->delivery = (uint8_t)delivery;
    return false;
}

void child_channel_progress(struct child_channel *channel)
{
    if (++channel->sent % PROGRESS_STEP == 0)
        child_channel_be_patient(channel);
}

void child_channel_send(struct child_channel *channel, const struct tracepoint *point)
{
    struct tracepoint letter = *point;
    struct text *texts[] = LETTER_TEXTS(letter);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        texts[i]->length = (size_t)min64((int64_t)texts[i]->length, CHILD_CHANNEL_MOST_TEXT);
    fwrite_unlocked(&letter, sizeof(letter), 1, channel->out);
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        if (texts[i]->start) {
            fwrite_unlocked(texts[i]->start, 1, texts[i]->length, channel->out);
            putc_unlocked('\0', channel->out);
        }
    }
    child_channel_progress(channel);
}

char *child_channel_complaints(struct child_channel *channel)
{
    char *text = memory_zeroed(COMPLAINT_BYTES + 1, 1);
    fflush(stdout);
    off_t end = lseek(channel->complaints, 0, SEEK_CUR);
    ssize_t length = pread(channel->complaints, text, (size_t)min64(end, COMPLAINT_BYTES),
                           (off_t)max64(0, end - COMPLAINT_BYTES));
    lseek(channel->complaints, 0, SEEK_SET);
    while (length > 0 && strchr("\n. ", text[length - 1]))
        text[--length] = '\0';
    return text;
}
