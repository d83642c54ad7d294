#include "capture/bpf/bpf_targets.h"

#include <bpf/btf.h>
#include <errno.h>

#include "base/memory.h"
#include "base/util.h"
#include "capture/bpf/bpf_record.h"

static bool check_attachment(const struct btf *kernel, const struct bpf_program *program,
                             struct error *error)
{
    if (bpf_program__type(program) != BPF_PROG_TYPE_TRACING)
        return true;
    bool is_iterator = bpf_program__expected_attach_type(program) == BPF_TRACE_ITER;
    const char *name = strchr(bpf_program__section_name(program), '/') + 1;
    AUTO_FREE char *type = memory_printf("%s%s", is_iterator ? "bpf_iter_" : "btf_trace_", name);
    return btf__find_by_name_kind(kernel, type, is_iterator ? BTF_KIND_FUNC : BTF_KIND_TYPEDEF) >
               0 ||
           error_set(error, "this kernel has no %s %s for BPF; use --backend perf", name,
                     is_iterator ? "iterator" : "tracepoint");
}

static bool bind_cast(struct bpf_program *program, __s32 function)
{
    size_t count = bpf_program__insn_cnt(program);
    AUTO_FREE struct bpf_insn *code = memory_zeroed(count, sizeof(*code));
    memcpy(code, bpf_program__insns(program), count * sizeof(*code));
    for (struct bpf_insn *at = code; at < code + count; at++)
        if (at->code == (BPF_JMP | BPF_CALL) && !at->src_reg && at->imm == CAST_PLACEHOLDER)
            *at = (struct bpf_insn){at->code, .src_reg = BPF_PSEUDO_KFUNC_CALL, .imm = function};
    return bpf_program__set_insns(program, code, count) == 0;
}

bool bpf_targets_resolve(struct bpf_object *object, bool *casts, struct error *error)
{
    struct btf *kernel = btf__parse_raw(BPF_KERNEL_BTF);
    if (!kernel)
        return error_set(error, "cannot read " BPF_KERNEL_BTF ": %s; use --backend perf",
                         strerror(errno));
    __s32 cast = btf__find_by_name_kind(kernel, "bpf_rdonly_cast", BTF_KIND_FUNC);
    bool found = true;
    struct bpf_program *program = NULL;
    bpf_object__for_each_program (program, object) {
        if (bpf_program__autoload(program)) {
            found = found && check_attachment(kernel, program, error);
            *casts = *casts && cast > 0 && bind_cast(program, cast);
        }
    }
    btf__free(kernel);
    return found;
}
