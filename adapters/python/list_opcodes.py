"""Writes the rows of the table in opcodes.h for the Python that runs it: list_opcodes.py OUTPUT."""

import dis
import opcode
import sys

NAMES: list[str] = vars(dis)["_all_opname"][:256]
NOT_BY_OPERANDS = {
    "EXTENDED_ARG",
    "JUMP_BACKWARD",
    "LOAD_CONST",
    "LOAD_FAST",
    "RESUME",
    "STORE_FAST",
}
STAND_INS = {"ENTER_EXECUTOR", "INSTRUMENTED_INSTRUCTION", "INSTRUMENTED_LINE", "TRACE_RECORD"}
CALLS = {"CALL", "CALL_FUNCTION_EX", "CALL_KW", "PRECALL"}
ENDS = {
    "JUMP_BACKWARD",
    "JUMP_BACKWARD_NO_INTERRUPT",
    "JUMP_FORWARD",
    "RAISE_VARARGS",
    "RERAISE",
    "RETURN_CONST",
    "RETURN_VALUE",
}


def row(name: str) -> str:
    plain = vars(dis)["deoptmap"].get(name, name.removeprefix("INSTRUMENTED_"))
    base = 0 if name in STAND_INS else dis.opmap.get(plain, 0)
    caches = vars(opcode)["_inline_cache_entries"]
    facts = [
        base,
        caches[base] if isinstance(caches, list) else caches.get(plain, 0),
        name in vars(opcode)["_specializations"] and name not in NOT_BY_OPERANDS,
        plain in CALLS,
        base in dis.hasjrel and "BACKWARD" not in plain and plain != "END_ASYNC_FOR",
        plain in ENDS,
    ]
    return f'{{"{name}", {", ".join(str(int(fact)) for fact in facts)}}},\n'


with open(sys.argv[1], "w") as output:
    output.writelines(map(row, NAMES))
