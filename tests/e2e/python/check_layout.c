/* Compiled against one CPython's own headers: prints where the table of layouts differs from them.
 */
#define Py_BUILD_CORE
#include <Python.h>
#include <frameobject.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#include <stddef.h>
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe_structs.h>
#elif PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif

#include "profile/python/layout.h"

#define SAME(ours, theirs) same(#ours, ours, theirs)
#define AT(member, type, name) same(#member, layout.at[member], offsetof(type, name))
#define PUBLISHED(member, name) AT(member, _Py_DebugOffsets, name)

static struct python_layout layout;
static int checked;

static void same(const char *name, size_t ours, size_t theirs)
{
	checked++;
	if (ours != theirs)
		printf("%s is %zu, not %zu\n", name, theirs, ours);
}

#if PY_MINOR_VERSION >= 13
static void check_members(void)
{
	SAME(0, offsetof(_PyRuntimeState, debug_offsets.cookie));
	SAME(0, strcmp(PUBLISHED_COOKIE, _Py_Debug_Cookie));
	SAME(PUBLISHED_VERSION, offsetof(_Py_DebugOffsets, version));
	SAME(PUBLISHED_FREE_THREADED, offsetof(_Py_DebugOffsets, free_threaded));
	PUBLISHED(RUNTIME_INTERPRETERS, runtime_state.interpreters_head);
	PUBLISHED(INTERPRETER_NEXT, interpreter_state.next);
	PUBLISHED(INTERPRETER_THREADS, interpreter_state.threads_head);
	PUBLISHED(THREAD_NEXT, thread_state.next);
	PUBLISHED(THREAD_FRAME, thread_state.current_frame);
	PUBLISHED(THREAD_PTHREAD, thread_state.thread_id);
	PUBLISHED(THREAD_NATIVE_ID, thread_state.native_thread_id);
	PUBLISHED(FRAME_PREVIOUS, interpreter_frame.previous);
	PUBLISHED(FRAME_CODE, interpreter_frame.executable);
	PUBLISHED(FRAME_INSTRUCTION, interpreter_frame.instr_ptr);
	PUBLISHED(FRAME_OWNER, interpreter_frame.owner);
	PUBLISHED(CODE_FILE, code_object.filename);
	PUBLISHED(CODE_NAME, code_object.qualname);
	PUBLISHED(CODE_FIRST_LINE, code_object.firstlineno);
	PUBLISHED(CODE_LINE_TABLE, code_object.linetable);
	PUBLISHED(CODE_INSTRUCTIONS, code_object.co_code_adaptive);
	PUBLISHED(OBJECT_TYPE, pyobject.ob_type);
	PUBLISHED(OBJECT_LENGTH, bytes_object.ob_size);
	PUBLISHED(BYTES_DATA, bytes_object.ob_sval);
	PUBLISHED(STRING_LENGTH, unicode_object.length);
	PUBLISHED(STRING_STATE, unicode_object.state);
	PUBLISHED(STRING_ASCII_DATA, unicode_object.asciiobject_size);
}
#else
static void check_members(void)
{
	AT(RUNTIME_INTERPRETERS, _PyRuntimeState, interpreters.head);
	AT(INTERPRETER_NEXT, PyInterpreterState, next);
	AT(THREAD_NEXT, PyThreadState, next);
	AT(THREAD_PTHREAD, PyThreadState, thread_id);
	AT(CODE_FILE, PyCodeObject, co_filename);
	AT(CODE_FIRST_LINE, PyCodeObject, co_firstlineno);
	AT(OBJECT_TYPE, PyObject, ob_type);
	AT(OBJECT_LENGTH, PyVarObject, ob_size);
	AT(BYTES_DATA, PyBytesObject, ob_sval);
	AT(STRING_LENGTH, PyASCIIObject, length);
	AT(STRING_STATE, PyASCIIObject, state);
	SAME(layout.at[STRING_ASCII_DATA], sizeof(PyASCIIObject));
#if PY_MINOR_VERSION >= 11
	AT(INTERPRETER_THREADS, PyInterpreterState, threads.head);
	AT(THREAD_FRAME, PyThreadState, cframe);
	AT(THREAD_NATIVE_ID, PyThreadState, native_thread_id);
	AT(CFRAME_FRAME, _PyCFrame, current_frame);
	AT(FRAME_PREVIOUS, _PyInterpreterFrame, previous);
	AT(FRAME_CODE, _PyInterpreterFrame, f_code);
	AT(FRAME_INSTRUCTION, _PyInterpreterFrame, prev_instr);
	AT(FRAME_OWNER, _PyInterpreterFrame, owner);
	AT(CODE_NAME, PyCodeObject, co_qualname);
	AT(CODE_INSTRUCTIONS, PyCodeObject, co_code_adaptive);
#else
	AT(INTERPRETER_THREADS, PyInterpreterState, tstate_head);
	AT(THREAD_FRAME, PyThreadState, frame);
	AT(FRAME_PREVIOUS, PyFrameObject, f_back);
	AT(FRAME_CODE, PyFrameObject, f_code);
	AT(FRAME_INSTRUCTION, PyFrameObject, f_lasti);
	AT(CODE_NAME, PyCodeObject, co_name);
	AT(CODE_FLAGS, PyCodeObject, co_flags);
	SAME(CODE_RESUMABLE, CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR);
#endif
#if PY_MINOR_VERSION >= 10
	AT(CODE_LINE_TABLE, PyCodeObject, co_linetable);
#else
	AT(CODE_LINE_TABLE, PyCodeObject, co_lnotab);
#endif
}
#endif

int main(void)
{
	layout = python_layout_of(PY_MINOR_VERSION);
	check_members();
	SAME(layout.at[STRING_WIDE_GAP], sizeof(PyCompactUnicodeObject) - sizeof(PyASCIIObject));
#if PY_MINOR_VERSION >= 11
	SAME(OWNER_GENERATOR, FRAME_OWNED_BY_GENERATOR);
	SAME(OWNER_FIRST_SHIM, FRAME_OWNED_BY_FRAME_OBJECT + 1);
#endif
	printf("checked %d\n", checked);
	return 0;
}
