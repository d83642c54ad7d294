#include "run/saver.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/units.h"
#include "run/signals.h"
#include "run/subprocess.h"

#define SAVE_LIMIT_NS (60 * SECOND)
#define PARTING_NS (5 * SECOND)
/* Of saves, and of runs of the program, at once. */
#define MOST_JOBS 4
/* What an explanation usually stays under. */
#define EXPLANATION_BYTES (16 << 10)

/* It is in memory that the children share, so that they can answer in it. */
struct job {
    struct saver *saver;
    struct recorder *recorder;
    struct saving saving;
    struct subprocess subprocess;
    bool runs_program;

    char recording[PATH_MAX], explanation[PATH_MAX]; /* each is set once its file is whole */
    struct error error;
};

__attribute__((format(printf, 2, 3))) static void say(const struct saver *saver, const char *format,
                                                      ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *message = memory_vprintf(format, args);
    va_end(args);
    saver->options->warn(message);
}

static bool is_program(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

/* A mistake in its name should show now, and not at the first incident. Nor can the search be left
 * to execvp, which hands a file that it cannot run to a shell. */
static char *find_program(const char *program, struct error *error)
{
    const char *search = getenv("PATH");
    AUTO_FREE char *folders = memory_printf("%s", search ? search : "/bin:/usr/bin");
    if (strchr(program, '/') && is_program(program))
        return memory_printf("%s", program);
    for (char *rest = folders; rest && !strchr(program, '/');) {
        const char *folder = strsep(&rest, ":");
        char *path = memory_printf("%s/%s", *folder ? folder : ".", program);
        if (is_program(path))
            return path;
        free(path);
    }
    error_set(error,
              "--run: '%s' is not a program that can be run; give one without arguments, such as "
              "a script, since no shell reads it",
              program);
    return NULL;
}

bool saver_open(struct saver *saver, const struct saver_options *options, struct error *error)
{
    saver->options = options;
    saver->nice = getpriority(PRIO_PROCESS, 0);
    signal(SIGCHLD, SIG_DFL); /* were it ignored, the children's statuses would be thrown away */
    saver->program_path = options->program ? find_program(options->program, error) : NULL;
    return (!options->program || saver->program_path) &&
           archive_open(&saver->archive, options->folder, options->input, options->budget_bytes,
                        error);
}

void saver_close(struct saver *saver)
{
    vec_each (job, &saver->jobs)
        munmap(*job, sizeof(**job));
    vec_free(&saver->jobs);
    archive_close(&saver->archive);
    free(saver->program_path);
}

static bool explain(void *user, FILE *out, struct error *error)
{
    const struct job *job = user;
    const struct saver_options *options = job->saver->options;
    return options->explain(options->user, &job->saving, out, error);
}

static int save(void *user)
{
    struct job *job = user;
    const struct archive *archive = &job->saver->archive;
    const struct chunk_ring *ring = job->recorder->ring;
    struct error *error = &job->error;
    if (!recorder_finish_at(job->recorder, job->saving.end_ns, error) ||
        !archive_make_room(archive, "", (int64_t)ring->size + EXPLANATION_BYTES, error))
        return 1;
    AUTO_FREE char *name = archive_put_recording(archive, job->saving.alarm.end_ns,
                                                 job->saving.realtime_offset_ns, ring, error);
    if (!name)
        return 1;
    AUTO_FREE char *recording = archive_path(archive, name, ".trace");
    AUTO_FREE char *explanation = archive_path(archive, name, ".txt");
    snprintf(job->recording, sizeof(job->recording), "%s", recording);
    if (!archive_put_text(archive, name, explain, job, error))
        return 1;
    snprintf(job->explanation, sizeof(job->explanation), "%s", explanation);
    return !archive_make_room(archive, name, 0, error);
}

static int become_program(void *user)
{
    struct job *job = user;
    const struct alarm *alarm = &job->saving.alarm;
    const char *program = job->saver->options->program;
    char tid[24] = "";
    if (alarm->tid != NO_VALUE)
        snprintf(tid, sizeof(tid), "%" PRId64, alarm->tid);
    signals_restore();
    execl(job->saver->program_path, program, job->recording, job->explanation, alarm->trigger->text,
          alarm->comm, tid, (char *)NULL);
    error_set(&job->error, "%s", strerror(errno));
    return 127;
}

static bool launch(struct job *job, struct error *error)
{
    const struct saver *saver = job->saver;
    int others = 0;
    vec_each (other, &saver->jobs)
        others += *other != job && (*other)->runs_program == job->runs_program;
    if (others >= MOST_JOBS)
        return error_set(error, "%d earlier ones have not ended", others);
    *job->error.message = '\0';
    return subprocess_start(
        &job->subprocess, job->runs_program ? become_program : save, job, saver->nice,
        job->runs_program ? saver->options->program_limit_ns : SAVE_LIMIT_NS, error);
}

static void fail(struct saver *saver, const struct alarm *alarm, const char *cause)
{
    saver->failed++;
    say(saver, "no recording is saved of %s (%s): %s", alarm->trigger->text, alarm->summary, cause);
}

void saver_start(struct saver *saver, struct recorder *recorder, const struct saving *saving)
{
    struct error error;
    struct job *job =
        mmap(NULL, sizeof(*job), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (job == MAP_FAILED) {
        fail(saver, &saving->alarm, strerror(errno));
        return;
    }
    *job = (struct job){saver, recorder, *saving};
    job->saving.recording = job->recording;
    if (launch(job, &error)) {
        vec_push(&saver->jobs, job);
    } else {
        fail(saver, &saving->alarm, error.message);
        munmap(job, sizeof(*job));
    }
}

/* True if the job goes on, with the user's program. */
static bool end_save(struct saver *saver, struct job *job)
{
    const struct saver_options *options = saver->options;
    int status = job->subprocess.status;
    if (WIFSIGNALED(status))
        error_set(&job->error, "%s",
                  job->subprocess.signals ? "it took too long" : strsignal(WTERMSIG(status)));
    if (!*job->recording) {
        fail(saver, &job->saving.alarm, job->error.message);
        return false;
    }
    saver->saved++;
    saver->failed += status != 0;
    job->saving.explanation = *job->explanation ? job->explanation : NULL;
    options->saved(options->user, &job->saving);
    if (status != 0)
        say(saver, "%s is saved%s: %s", job->recording,
            *job->explanation ? ", but" : " without its explanation", job->error.message);

    struct error error;
    job->runs_program = true;
    if (!options->program || launch(job, &error))
        return options->program != NULL;
    say(saver, "%s is not run on %s: %s", options->program, job->recording, error.message);
    return false;
}

static void end_program(const struct saver *saver, const struct job *job)
{
    const char *program = saver->options->program;
    int status = job->subprocess.status;
    if (*job->error.message)
        say(saver, "cannot run %s on %s: %s", program, job->recording, job->error.message);
    else if (WIFEXITED(status) && WEXITSTATUS(status) && !job->subprocess.signals)
        say(saver, "%s exited with status %d on %s", program, WEXITSTATUS(status), job->recording);
    else if (WIFSIGNALED(status) && !job->subprocess.signals)
        say(saver, "%s died on %s: %s", program, job->recording, strsignal(WTERMSIG(status)));
}

/* False once it is over. */
static bool poll_job(struct saver *saver, struct job *job)
{
    enum subprocess_state state = subprocess_poll(&job->subprocess);
    if (state == SUBPROCESS_LATE && job->runs_program)
        say(saver, "%s is still at work on %s, and is being ended%s", saver->options->program,
            job->recording, signals_stops() ? "" : "; --run-timeout gives it longer");
    else if (state == SUBPROCESS_LATE)
        say(saver, "saving in %s takes too long, and is being ended", saver->archive.folder);
    if (state != SUBPROCESS_ENDED)
        return true;
    if (!job->runs_program)
        return end_save(saver, job);
    end_program(saver, job);
    return false;
}

void saver_poll(struct saver *saver)
{
    struct job **jobs = saver->jobs.items;
    for (size_t i = 0; i < saver->jobs.count;) {
        if (poll_job(saver, jobs[i])) {
            i++;
            continue;
        }
        munmap(jobs[i], sizeof(**jobs));
        memmove(jobs + i, jobs + i + 1, (--saver->jobs.count - i) * sizeof(struct job *));
    }
}

/* False if there is nothing left that waiting could help. */
static bool hurry(struct saver *saver)
{
    bool is_hopeful = false;
    vec_each (each, &saver->jobs) {
        struct subprocess *subprocess = &(*each)->subprocess;
        if (!subprocess->signals && signals_stops() > 1)
            subprocess->deadline_ns = 0;
        else if (!subprocess->signals && signals_stops() && (*each)->runs_program)
            subprocess->deadline_ns = min64(subprocess->deadline_ns, units_now_ns() + PARTING_NS);
        is_hopeful |= !subprocess_is_stuck(subprocess);
    }
    return is_hopeful;
}

void saver_wait(struct saver *saver)
{
    for (saver_poll(saver); hurry(saver); saver_poll(saver))
        usleep(2000);
    vec_each (job, &saver->jobs) {
        saver->failed += !(*job)->runs_program;
        say(saver, "process %d cannot be ended, and is left behind", (*job)->subprocess.pid);
        munmap(*job, sizeof(**job));
    }
    saver->jobs.count = 0;
}
