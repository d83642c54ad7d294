#include "symbol/runtimes/go/go_reasons.h"

#include "base/util.h"
#include "base/words.h"

/* The first row decides that matches a function of the run time's, or its first caller. */
static const struct {
    const char *functions;
    struct go_reason reason;
} reasons[] = {
    {"runtime.gcAssistAlloc runtime.gcStart runtime.gcWaitOnMark", {GOROUTINE_GC}},
    {"sync.(*Mutex).lockSlow internal/sync.(*Mutex).lockSlow", {GOROUTINE_MUTEX, 4}},
    {"sync.(*RWMutex).Lock", {GOROUTINE_MUTEX, 8}},
    {"sync.(*RWMutex).RLock", {GOROUTINE_MUTEX, 12}},
    {"internal/poll.(*fdMutex).rwlock", {GOROUTINE_MUTEX}},
    {"database/sql.(*DB).connectionOpener database/sql.(*DB).connectionCleaner",
     {GOROUTINE_SELECT}},
    {"database/sql.(*DB).conn golang.org/x/sync/semaphore.(*Weighted).Acquire", {GOROUTINE_POOL}},
    {"sync.(*WaitGroup).Wait", {GOROUTINE_GROUP}},
    {"sync.(*Cond).Wait", {GOROUTINE_CONDITION}},
    {"time.Sleep", {GOROUTINE_SLEEP}},
    {"runtime.netpollblock", {GOROUTINE_NET}},
    {"runtime.chansend", {GOROUTINE_SEND}},
    {"runtime.chanrecv", {GOROUTINE_RECEIVE}},
    {"runtime.selectgo runtime.block", {GOROUTINE_SELECT}},
};

struct go_reason go_reason_of(const struct stack *stack)
{
    size_t first = COUNT_OF(reasons);
    stack_each (frame, stack) {
        for (size_t i = 0; i < first; i++)
            if (words_have(reasons[i].functions, frame->symbol, WORD_AT_START))
                first = i;
        if (!words_have("runtime. sync. internal/", frame->symbol, WORD_AT_START))
            break;
    }
    return first < COUNT_OF(reasons) ? reasons[first].reason : (struct go_reason){GOROUTINE_OTHER};
}

bool go_is_handler(const struct stack *stack)
{
    stack_each (frame, stack)
        if (words_have(
                "net/http.serverHandler.ServeHTTP google.golang.org/grpc.(*Server).processUnaryRPC",
                frame->symbol, WORD_AT_START))
            return true;
    return false;
}

bool go_is_housekeeper(const struct stack *stack)
{
    stack_each (frame, stack)
        if (!words_have("runtime. unique.", frame->symbol, WORD_AT_START))
            return false;
    return true;
}
