/* Usage: join MILLISECONDS */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static void *nap(void *milliseconds)
{
    usleep(1000 * atoi(milliseconds));
    return NULL;
}

int main(int count, char **words)
{
    pthread_t thread;
    pthread_create(&thread, NULL, nap, words[1]);
    return pthread_join(thread, NULL);
}
