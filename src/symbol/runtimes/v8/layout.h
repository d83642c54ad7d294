/* Where V8 keeps what: offsets in its objects and frames, and the numbers of their types. */
#pragma once

#include "symbol/runtimes/runtime.h"

/* Each has the start of the name of its "v8dbg_" symbol, and for V8 11.3, 12.4 and 13.6 either
 * PUBLISHED, or the value in that version's source, or NONE. */
#define EACH_V8_CONSTANT(X) \
    X(tagged_size, "TaggedSize", ALL_PUBLISHED) \
    X(map_type, "class_Map__instance_type__", ALL_PUBLISHED) \
    X(array_length, "class_FixedArrayBase__length__", ALL_PUBLISHED) \
    X(array_data, "class_FixedArray__data__", ALL_PUBLISHED) \
\
    X(string_length, "class_String__length__", ALL_PUBLISHED) \
    X(string_characters, "class_SeqOneByteString__chars__", ALL_PUBLISHED) \
    X(cons_first, "class_ConsString__first__", ALL_PUBLISHED) \
    X(cons_second, "class_ConsString__second__", ALL_PUBLISHED) \
    X(slice_parent, "class_SlicedString__parent__", ALL_PUBLISHED) \
    X(slice_offset, "class_SlicedString__offset__", ALL_PUBLISHED) \
    X(thin_actual, "class_ThinString__actual__", ALL_PUBLISHED) \
    X(external_data, NULL, 24, 24, 24) \
    X(uncached_mask, NULL, 16, 16, 16) \
    X(first_nonstring_type, "FirstNonstringType", ALL_PUBLISHED) \
    X(representation_mask, "StringRepresentationMask", ALL_PUBLISHED) \
    X(one_byte_tag, "OneByteStringTag", ALL_PUBLISHED) \
    X(sequential_tag, "SeqStringTag", ALL_PUBLISHED) \
    X(cons_tag, "ConsStringTag", ALL_PUBLISHED) \
    X(external_tag, "ExternalStringTag", ALL_PUBLISHED) \
    X(sliced_tag, "SlicedStringTag", ALL_PUBLISHED) \
    X(thin_tag, "ThinStringTag", ALL_PUBLISHED) \
\
    X(closure_shared, "class_JSFunction__shared__", ALL_PUBLISHED) \
    X(closure_code, "class_JSFunction__code__", 48, PUBLISHED, NONE) \
    X(shared_data, "class_SharedFunctionInfo__function_data__", PUBLISHED, 8, 8) \
    X(shared_scope, "class_SharedFunctionInfo__name_or_scope_info__", ALL_PUBLISHED) \
    X(shared_script, "class_SharedFunctionInfo__script_", ALL_PUBLISHED) \
    X(feedback_shared, NULL, 24, 24, 24) \
    X(debug_info_script, NULL, 24, 24, 24) \
    X(interpreter_data_bytecode, NULL, 8, 8, 8) \
    X(scope_local_count_index, "scopeinfo_idx_ncontextlocals", ALL_PUBLISHED) \
    X(scope_locals_index, "scopeinfo_idx_first_vars", ALL_PUBLISHED) \
    X(scope_flags, NULL, 12, 12, 8) \
    X(scope_positions_index, NULL, NONE, NONE, 3) \
    X(module_scope, NULL, NONE, 3, 5) \
    X(script_source, "class_Script__source__", ALL_PUBLISHED) \
    X(script_name, "class_Script__name__", ALL_PUBLISHED) \
    X(script_line_offset, NULL, 24, 24, 24) \
    X(script_id, NULL, 64, 64, 64) \
    X(bytecode_positions, NULL, 32, 24, 24) \
    X(bytecode_data, "class_BytecodeArray__data__", ALL_PUBLISHED) \
\
    X(stream_code, NULL, 8, 8, 8) \
    X(stream_instructions, "class_InstructionStream__instruction_start__", ALL_PUBLISHED) \
    X(code_data, "class_Code__deoptimization_data__", PUBLISHED, 8, 8) \
    X(code_positions, "class_Code__source_position_table__", PUBLISHED, 16, 16) \
    X(code_stream, "class_Code__instruction_stream__", 32, PUBLISHED, PUBLISHED) \
    X(code_flags, "class_Code__flags__", 48, PUBLISHED, PUBLISHED) \
    X(code_size, "class_Code__instruction_size__", 56, PUBLISHED, PUBLISHED) \
    X(code_kind_mask, "CodeKindFieldMask", ALL_PUBLISHED) \
    X(baseline_kind, "CodeKindBaseline", ALL_PUBLISHED) \
    X(deopt_literals_index, "DeoptimizationDataLiteralArrayIndex", ALL_PUBLISHED) \
    X(deopt_shared_index, "DeoptimizationDataSharedFunctionInfoIndex", PUBLISHED, PUBLISHED, 7) \
    X(wrapper_shared, "class_SharedFunctionInfoWrapper__shared_info__", NONE, NONE, PUBLISHED) \
    X(deopt_inlinings_index, "DeoptimizationDataInliningPositionsIndex", ALL_PUBLISHED) \
    X(safepoint_count, NULL, 0, 0, 4) \
    X(deopt_exits_index, NULL, 8, 8, 9) \
    X(deopt_entries_index, NULL, 11, 11, 12) \
\
    X(first_closure_type, "type_JSFunction__", ALL_PUBLISHED) \
    X(last_closure_type, "LastJSFunctionType", 2081, PUBLISHED, PUBLISHED) \
    X(shared_type, "type_SharedFunctionInfo__", ALL_PUBLISHED) \
    X(scope_type, "type_ScopeInfo__", ALL_PUBLISHED) \
    X(script_type, "type_Script__", ALL_PUBLISHED) \
    X(feedback_type, "type_FeedbackVector__", ALL_PUBLISHED) \
    X(debug_info_type, "type_DebugInfo__", ALL_PUBLISHED) \
    X(interpreter_data_type, "type_InterpreterData__", ALL_PUBLISHED) \
    X(bytecode_type, "type_BytecodeArray__", ALL_PUBLISHED) \
    X(code_type, "type_Code__", ALL_PUBLISHED) \
    X(stream_type, "type_InstructionStream__", ALL_PUBLISHED) \
    X(bytes_type, "type_ByteArray__", ALL_PUBLISHED) \
    X(trusted_bytes_type, "type_TrustedByteArray__", NONE, PUBLISHED, PUBLISHED) \
    X(array_type, "type_FixedArray__", ALL_PUBLISHED) \
    X(trusted_array_type, "type_TrustedFixedArray__", NONE, PUBLISHED, PUBLISHED) \
    X(protected_array_type, "type_ProtectedFixedArray__", NONE, PUBLISHED, PUBLISHED) \
    X(trusted_weak_array_type, "type_TrustedWeakFixedArray__", NONE, NONE, PUBLISHED) \
    X(wrapper_type, "type_SharedFunctionInfoWrapper__", NONE, NONE, PUBLISHED) \
    X(weak_array_type, "type_WeakFixedArray__", ALL_PUBLISHED) \
\
    X(frame_marker, "off_fp_context_or_frame_type", ALL_PUBLISHED) \
    X(frame_closure, "off_fp_function", ALL_PUBLISHED) \
    X(frame_bytecode, "off_fp_bytecode_array", ALL_PUBLISHED) \
    X(frame_offset, "off_fp_bytecode_offset", ALL_PUBLISHED) \
    X(frame_feedback, NULL, -40, -48, -48) \
    X(wasm_frame, "frametype_WasmFrame", ALL_PUBLISHED) \
    X(regexp_frame, "frametype_IrregexpFrame", ALL_PUBLISHED) \
    X(bytecode_register, "InterpreterBytecodeArrayRegister", ALL_PUBLISHED) \
    X(offset_register, "InterpreterBytecodeOffsetRegister", ALL_PUBLISHED)

/* The interpreter's operands are of one, two or four bytes. */
#define V8_OPERAND_SCALES 3

/* No offset or type is so large. */
#define V8_NONE INT16_MAX

struct v8_layout {
#define FIELD(field, ...) int16_t field;
    EACH_V8_CONSTANT(FIELD)
#undef FIELD
    uint8_t bytecode_sizes[V8_OPERAND_SCALES][256];
    uint8_t opcodes;      /* of the deoptimiser; 0 if they are not known */
    int32_t operands[64]; /* of each */
};

bool v8_is_in(const struct image *image);
/* Also fills in the version. */
enum runtime_state v8_layout_read(struct runtime *runtime, struct v8_layout *layout);
