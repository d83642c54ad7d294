/* Usage: futexes KIND threads|processes
 * Six parties use one object in shared memory: they take turns at it, or wait there for work.
 * The waits of C++ work only between threads. */
#include <atomic>
#include <latch>
#include <map>
#include <pthread.h>
#include <semaphore.h>
#include <string>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

const int PARTIES = 6, ROUNDS = 25;

static struct shared {
    pthread_mutex_t mutex;
    pthread_rwlock_t rwlock;
    pthread_cond_t condition;
    pthread_barrier_t barrier;
    sem_t semaphore;
    std::atomic<int> next, serving, word;
    std::latch latch{2};
} * all;

/* The holder sleeps, so that the others wait however few CPUs there are. */
template <class Take, class Give> static void take_turns(Take take, Give give)
{
    for (int round = 0; round < ROUNDS; round++) {
        take();
        usleep(3000);
        give();
        usleep(300);
    }
}

static void use_mutex(int)
{
    take_turns([] { pthread_mutex_lock(&all->mutex); }, [] { pthread_mutex_unlock(&all->mutex); });
}

static void use_rwlock(int)
{
    take_turns([] { pthread_rwlock_wrlock(&all->rwlock); },
               [] { pthread_rwlock_unlock(&all->rwlock); });
}

static void use_semaphore(int)
{
    take_turns([] { sem_wait(&all->semaphore); }, [] { sem_post(&all->semaphore); });
}

/* The tickets run through the ids of the threads. */
static void use_tickets(int)
{
    auto take = [] {
        for (int mine = all->next++, now; (now = all->serving) != mine;)
            all->serving.wait(now);
    };
    take_turns(take, [] { all->serving++, all->serving.notify_all(); });
}

/* In the rest, party 0 keeps the others waiting, and nothing is held. */
static void use_condition(int party)
{
    for (int round = 0; party == 0 && round < ROUNDS; round++) {
        usleep(10000);
        pthread_mutex_lock(&all->mutex);
        all->word++;
        pthread_mutex_unlock(&all->mutex);
        pthread_cond_broadcast(&all->condition);
    }
    pthread_mutex_lock(&all->mutex);
    while (all->word < ROUNDS)
        pthread_cond_wait(&all->condition, &all->mutex);
    pthread_mutex_unlock(&all->mutex);
}

static void use_barrier(int party)
{
    for (int round = 0; round < ROUNDS; round++) {
        if (party == 0)
            usleep(10000);
        pthread_barrier_wait(&all->barrier);
    }
}

/* It sleeps on the value of a contended mutex. */
static void use_latch(int party)
{
    if (party == 0) {
        usleep(300000);
        all->latch.count_down(2);
    }
    all->latch.wait();
}

static void (*use)(int party);

static void *play(void *party)
{
    pthread_setname_np(pthread_self(), "party");
    use((int)(long)party);
    return nullptr;
}

static void prepare(const std::string &kind)
{
    pthread_mutexattr_t mutex;
    pthread_mutexattr_init(&mutex);
    pthread_mutexattr_setpshared(&mutex, PTHREAD_PROCESS_SHARED);
    if (kind == "robust")
        pthread_mutexattr_setrobust(&mutex, PTHREAD_MUTEX_ROBUST);
    if (kind == "inheriting")
        pthread_mutexattr_setprotocol(&mutex, PTHREAD_PRIO_INHERIT);
    pthread_mutex_init(&all->mutex, &mutex);

    pthread_rwlockattr_t rwlock;
    pthread_rwlockattr_init(&rwlock);
    pthread_rwlockattr_setpshared(&rwlock, PTHREAD_PROCESS_SHARED);
    pthread_rwlock_init(&all->rwlock, &rwlock);

    pthread_condattr_t condition;
    pthread_condattr_init(&condition);
    pthread_condattr_setpshared(&condition, PTHREAD_PROCESS_SHARED);
    pthread_cond_init(&all->condition, &condition);

    pthread_barrierattr_t barrier;
    pthread_barrierattr_init(&barrier);
    pthread_barrierattr_setpshared(&barrier, PTHREAD_PROCESS_SHARED);
    pthread_barrier_init(&all->barrier, &barrier, PARTIES);

    sem_init(&all->semaphore, true, 1);
    all->next = all->serving = getpid();
}

int main(int, char **words)
{
    std::map<std::string, void (*)(int)> uses = {
        {"mutex", use_mutex},         {"robust", use_mutex},        {"inheriting", use_mutex},
        {"rwlock", use_rwlock},       {"semaphore", use_semaphore}, {"atomic", use_tickets},
        {"condition", use_condition}, {"barrier", use_barrier},     {"latch", use_latch}};
    use = uses.at(words[1]);
    all = new (mmap(nullptr, sizeof(shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
                    0)) shared;
    prepare(words[1]);

    bool forks = words[2] == std::string("processes");
    pthread_t threads[PARTIES];
    for (long party = 0; party < PARTIES; party++) {
        if (!forks)
            pthread_create(&threads[party], nullptr, play, (void *)party);
        else if (fork() == 0)
            _exit(play((void *)party) != nullptr);
    }
    for (pthread_t &thread : threads)
        forks ? wait(nullptr) : pthread_join(thread, nullptr);
}
