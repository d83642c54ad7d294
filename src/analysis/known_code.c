/* Whose code a frame is: the user's, a package's, or that of a run time and its library. */
#include "analysis/known_table.h"
#include "analysis/waits/wait_classifier.h"
#include "base/util.h"

/* clang-format off */
/* The starts of functions' and of images' names, and parts of the paths of sources. */
static const char run_time_functions[] =
    "std:: __gnu_cxx:: __gthread __cxa core:: alloc:: <std:: <core:: <alloc:: __rust_ parking_lot "
    "lock_api crossbeam tokio::runtime tokio::park mio:: futures_ runtime. sync. syscall. boost::asio "
    "boost::thread absl:: _Py Py take_gil method_vectorcall cfunction_ uv_ gomp_ GOMP_ "
    "v8:: node:: Builtins_ "
    "__kmp execute_native_thread start_thread _start thread_start clone3 WaitEventSetWait "
    "WaitLatch PGSemaphoreLock pg_usleep";
static const char run_time_images[] = "libjvm. libjava. libjli. libnio. libpython libruby libgomp. "
                                      "libomp. libuv. libevent libglib- libapr libnspr libstd- "
                                      "libnode.";
static const char go_run_time[] = "runtime. internal/runtime/ gcWriteBarrier";
static const char run_time_program[] = "node";

/* Parts of the paths of sources: of other people's packages, and then of a language's library. */
static const char packages[] = "/site-packages/ /dist-packages/ /node_modules/";
static const char libraries[] = "/lib/python3 /lib64/python3 <frozen node:";
static const char java_frameworks[] = "org.apache. org.eclipse. org.springframework. org.hibernate. "
                                      "org.slf4j. org.postgresql. ch.qos. com.zaxxer. com.mysql. "
                                      "com.google.common. com.fasterxml. io.netty. io.grpc. kotlinx.";
static const char java_packages[] = "java. javax. jdk. sun. com.sun. kotlin. scala.";
/* clang-format on */

static bool is_in_package(const struct frame *frame)
{
    return frame_is_source(frame) && (words_have(packages, frame->file, WORD_ANYWHERE) ||
                                      words_have(java_frameworks, frame->symbol, WORD_AT_START));
}

bool known_is_javas(const struct frame *frame)
{
    return frame_is_source(frame) && words_have(java_packages, frame->symbol, WORD_AT_START);
}

bool known_is_library(const struct frame *frame)
{
    if (known_is_javas(frame))
        return true;
    return frame_is_source(frame) && words_have(libraries, frame->file, WORD_ANYWHERE) &&
           !is_in_package(frame);
}

static bool is_run_times_image(const char *path)
{
    const char *name = path ? basename(path) : "";
    return words_have(run_time_images, name, WORD_AT_START) || strcmp(name, run_time_program) == 0;
}

bool known_is_users(const struct frame *frame)
{
    if (!frame_is_own(frame))
        return false;
    return frame_is_source(frame) ||
           (!words_have(run_time_functions, frame->symbol, WORD_AT_START) &&
            !is_run_times_image(frame->image));
}

bool known_is_run_times_work(const struct stack *stack)
{
    const struct frame *leaf = stack_leaf(stack);
    if (known_is_allocating(stack))
        return true;
    if (stack->kernel_count || frame_is_source(leaf))
        return false;
    return words_have(go_run_time, leaf->symbol, WORD_AT_START) ||
           (stack_first_source(stack) && is_run_times_image(leaf->image));
}

/* A script's top level may do no more than start an installed program. */
static bool is_own_source(const struct frame *frame)
{
    return frame_is_source(frame) && known_is_users(frame) && !is_in_package(frame) &&
           strcmp(frame->symbol, "<module>") != 0;
}

static bool is_any_source(const struct frame *frame)
{
    return frame_is_source(frame) && known_is_users(frame);
}

const struct frame *known_users_frame(const struct stack *stack)
{
    static bool (*const choices[])(const struct frame *) = {is_own_source, is_any_source,
                                                            known_is_source};
    for (size_t i = 0; i < COUNT_OF(choices); i++)
        stack_each (frame, stack)
            if (choices[i](frame))
                return frame;
    return NULL;
}

const char *known_users_function(const struct stack *stack, const char *otherwise)
{
    const struct frame *frame = known_users_frame(stack);
    return frame ? frame->symbol : otherwise;
}

bool known_is_source(const struct frame *frame)
{
    return known_is_users(frame) || (frame->kind == FRAME_JIT &&
                                     words_have("JS: LazyCompile:", frame->symbol, WORD_AT_START) &&
                                     !strstr(frame->symbol, " node:"));
}

const char *known_outermost_function(const struct stack *stack)
{
    const char *function = NULL;
    stack_each (frame, stack)
        function = known_is_users(frame) ? frame->symbol : function;
    return stack_is_truncated(stack) ? NULL : function;
}
