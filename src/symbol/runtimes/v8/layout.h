/* Where V8 keeps what: offsets in its objects and frames, and the numbers of their types. */
#pragma once

#include "symbol/runtimes/runtime.h"

/* Each has the start of the name of its "v8dbg_" symbol, and for V8 11.3 and 12.4 either PUBLISHED,
 * or the value that the source of that version gives. */
#define EACH_V8_CONSTANT(X) \
    X(tagged_size, "TaggedSize", PUBLISHED, PUBLISHED) \
    X(map_type, "class_Map__instance_type__", PUBLISHED, PUBLISHED) \
    X(array_length, "class_FixedArrayBase__length__", PUBLISHED, PUBLISHED) \
    X(array_data, "class_FixedArray__data__", PUBLISHED, PUBLISHED) \
\
    X(string_length, "class_String__length__", PUBLISHED, PUBLISHED) \
    X(string_characters, "class_SeqOneByteString__chars__", PUBLISHED, PUBLISHED) \
    X(cons_first, "class_ConsString__first__", PUBLISHED, PUBLISHED) \
    X(cons_second, "class_ConsString__second__", PUBLISHED, PUBLISHED) \
    X(slice_parent, "class_SlicedString__parent__", PUBLISHED, PUBLISHED) \
    X(slice_offset, "class_SlicedString__offset__", PUBLISHED, PUBLISHED) \
    X(thin_actual, "class_ThinString__actual__", PUBLISHED, PUBLISHED) \
    X(external_data, NULL, 24, 24) \
    X(uncached_mask, NULL, 16, 16) \
    X(first_nonstring_type, "FirstNonstringType", PUBLISHED, PUBLISHED) \
    X(representation_mask, "StringRepresentationMask", PUBLISHED, PUBLISHED) \
    X(one_byte_tag, "OneByteStringTag", PUBLISHED, PUBLISHED) \
    X(sequential_tag, "SeqStringTag", PUBLISHED, PUBLISHED) \
    X(cons_tag, "ConsStringTag", PUBLISHED, PUBLISHED) \
    X(external_tag, "ExternalStringTag", PUBLISHED, PUBLISHED) \
    X(sliced_tag, "SlicedStringTag", PUBLISHED, PUBLISHED) \
    X(thin_tag, "ThinStringTag", PUBLISHED, PUBLISHED) \
\
    X(closure_shared, "class_JSFunction__shared__", PUBLISHED, PUBLISHED) \
    X(closure_code, "class_JSFunction__code__", 48, PUBLISHED) \
    X(shared_data, "class_SharedFunctionInfo__function_data__", PUBLISHED, 8) \
    X(shared_scope, "class_SharedFunctionInfo__name_or_scope_info__", PUBLISHED, PUBLISHED) \
    X(shared_script, "class_SharedFunctionInfo__script_", PUBLISHED, PUBLISHED) \
    X(feedback_shared, NULL, 24, 24) \
    X(debug_info_script, NULL, 24, 24) \
    X(interpreter_data_bytecode, NULL, 8, 8) \
    X(scope_local_count_index, "scopeinfo_idx_ncontextlocals", PUBLISHED, PUBLISHED) \
    X(scope_locals_index, "scopeinfo_idx_first_vars", PUBLISHED, PUBLISHED) \
    X(script_source, "class_Script__source__", PUBLISHED, PUBLISHED) \
    X(script_name, "class_Script__name__", PUBLISHED, PUBLISHED) \
    X(script_line_offset, NULL, 24, 24) \
    X(script_id, NULL, 64, 64) \
    X(bytecode_positions, NULL, 32, 24) \
    X(bytecode_data, "class_BytecodeArray__data__", PUBLISHED, PUBLISHED) \
\
    X(stream_code, NULL, 8, 8) \
    X(stream_instructions, "class_InstructionStream__instruction_start__", PUBLISHED, PUBLISHED) \
    X(code_data, "class_Code__deoptimization_data__", PUBLISHED, 8) \
    X(code_positions, "class_Code__source_position_table__", PUBLISHED, 16) \
    X(code_stream, "class_Code__instruction_stream__", 32, PUBLISHED) \
    X(code_flags, "class_Code__flags__", 48, PUBLISHED) \
    X(code_size, "class_Code__instruction_size__", 56, PUBLISHED) \
    X(code_kind_mask, "CodeKindFieldMask", PUBLISHED, PUBLISHED) \
    X(baseline_kind, "CodeKindBaseline", PUBLISHED, PUBLISHED) \
    X(deopt_literals_index, "DeoptimizationDataLiteralArrayIndex", PUBLISHED, PUBLISHED) \
    X(deopt_shared_index, "DeoptimizationDataSharedFunctionInfoIndex", PUBLISHED, PUBLISHED) \
    X(deopt_inlinings_index, "DeoptimizationDataInliningPositionsIndex", PUBLISHED, PUBLISHED) \
    X(deopt_exits_index, NULL, 8, 8) \
    X(deopt_entries_index, NULL, 11, 11) \
\
    X(first_closure_type, "type_JSFunction__", PUBLISHED, PUBLISHED) \
    X(last_closure_type, "LastJSFunctionType", 2081, PUBLISHED) \
    X(shared_type, "type_SharedFunctionInfo__", PUBLISHED, PUBLISHED) \
    X(scope_type, "type_ScopeInfo__", PUBLISHED, PUBLISHED) \
    X(script_type, "type_Script__", PUBLISHED, PUBLISHED) \
    X(feedback_type, "type_FeedbackVector__", PUBLISHED, PUBLISHED) \
    X(debug_info_type, "type_DebugInfo__", PUBLISHED, PUBLISHED) \
    X(interpreter_data_type, "type_InterpreterData__", PUBLISHED, PUBLISHED) \
    X(bytecode_type, "type_BytecodeArray__", PUBLISHED, PUBLISHED) \
    X(code_type, "type_Code__", PUBLISHED, PUBLISHED) \
    X(stream_type, "type_InstructionStream__", PUBLISHED, PUBLISHED) \
    X(bytes_type, "type_ByteArray__", PUBLISHED, PUBLISHED) \
    X(trusted_bytes_type, "type_TrustedByteArray__", NONE, PUBLISHED) \
    X(array_type, "type_FixedArray__", PUBLISHED, PUBLISHED) \
    X(trusted_array_type, "type_TrustedFixedArray__", NONE, PUBLISHED) \
    X(weak_array_type, "type_WeakFixedArray__", PUBLISHED, PUBLISHED) \
\
    X(frame_marker, "off_fp_context_or_frame_type", PUBLISHED, PUBLISHED) \
    X(frame_closure, "off_fp_function", PUBLISHED, PUBLISHED) \
    X(frame_bytecode, "off_fp_bytecode_array", PUBLISHED, PUBLISHED) \
    X(frame_offset, "off_fp_bytecode_offset", PUBLISHED, PUBLISHED) \
    X(frame_feedback, NULL, -40, -48) \
    X(entry_frame, "frametype_EntryFrame", PUBLISHED, PUBLISHED) \
    X(construct_entry_frame, "frametype_ConstructEntryFrame", PUBLISHED, PUBLISHED) \
    X(wasm_frame, "frametype_WasmFrame", PUBLISHED, PUBLISHED) \
    X(regexp_frame, "frametype_IrregexpFrame", PUBLISHED, PUBLISHED) \
    X(bytecode_register, "InterpreterBytecodeArrayRegister", PUBLISHED, PUBLISHED) \
    X(offset_register, "InterpreterBytecodeOffsetRegister", PUBLISHED, PUBLISHED)

/* The interpreter's operands are of one, two or four bytes. */
#define V8_OPERAND_SCALES 3

struct v8_layout {
#define FIELD(field, ...) int16_t field;
    EACH_V8_CONSTANT(FIELD)
#undef FIELD
    uint8_t bytecode_sizes[V8_OPERAND_SCALES][256];
};

bool v8_is_in(const struct image *image);
/* Also fills in the version. */
enum runtime_state v8_layout_read(struct runtime *runtime, struct v8_layout *layout);
