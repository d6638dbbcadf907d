"""Names the program, space and LM behind a result."""

from emotune.core.hub import SEMANTIC_MODEL
from emotune.jobs.metadata_recorder import remove_directories
from emotune.programs.program import Program
from emotune.programs.recognizer import Recognizer


def get_provenance(program: Program) -> dict[str, str | None]:
    """Return `program`, `space` and `lm`, without paths or addresses. `lm` is None if no row reaches one."""
    space, uses_lm = SEMANTIC_MODEL, True
    if isinstance(program, Recognizer):
        space, uses_lm = remove_directories(program.bank.space.name), bool(program.escalation.threshold)
    lm_name = program.lm_name if uses_lm else None
    return {"program": type(program).__name__, "space": space, "lm": lm_name}
