"""Import paths that users rely on."""

import re
from pathlib import Path
from pkgutil import resolve_name

import pytest

ROOT_DIRECTORY = Path(__file__).parents[2]
PUBLIC_NAMES = {
    "emotune": "EICL AER SupportReply EICLTuner AERTuner ReplyTuner EmotionRetriever SemanticRetriever "
    "StyleRetriever MemoryStore LangChainStore WeaviateStore EmotuneError Label connect metering load save",
    "emotune.core.errors": "InputError ProviderDown BudgetSpent",
    "emotune.core.starter_rows": "starter_rows written_rows",
    "emotune.signatures": "DraftReply LabelStyle Paraphrase RecognizeEmotion RecognizeTurn ReplyExample "
    "SoftExample",
    "emotune.programs.baselines": "zero_shot semantic_icl RandomExamples ZeroShotTurns",
    "emotune.retrievers.stores.store": "Store Store.nearest Store.get Store.scan Store.put Store.remove "
    "Store.read_header Store.write_header Store.drop",
    "emotune.lm.models": "make_lm PrivateLM",
    "emotune.lm.connect": "connect",
    "emotune.lm.meter": "metering",
    "emotune.lm.rehearsal": "rehearsing",
    "emotune.safety.drafts": "fault_in",
    "emotune.safety.danger": "in_danger",
    "emotune.safety.masking": "mask_contacts mask_example",
    "emotune.metrics.diversity": "Distinct dist_1 dist_2 length",
    "emotune.metrics.empathy": "score_pairs empathy emotional_reaction interpretation exploration",
    "emotune.integrations.langchain": "EmotuneRunnable EmotuneTool EmotuneExampleSelector EmotuneRetriever "
    "EmotuneEmbeddings LangChainLM RowFailed load_rows",
}
# File names, and the entry-point group, look like dotted names.
NON_PYTHON_NAMES = {"emotune.toml", "emotune.json", "emotune.stores"}
SLOW_NAMES = {"emotune.train"}  # imports torch


def find_documented_names(path):
    """Return the dotted names, and the targets of `from emotune... import`, in the page at `path`."""
    text = path.read_text(encoding="utf-8")
    names = set(re.findall(r"(?<![\w/.-])emotune(?:\.[A-Za-z_]\w*)+", text))
    for module, imported in re.findall(r"from (emotune[\w.]*) import (\([^)]*\)|[\w, ]+)", text):
        names.update(f"{module}:{name}" for name in re.findall(r"\w+", imported))
    return names - NON_PYTHON_NAMES - SLOW_NAMES


@pytest.mark.parametrize("module", PUBLIC_NAMES)
def test_public_names_resolve(module):
    for name in PUBLIC_NAMES[module].split():
        assert callable(resolve_name(f"{module}:{name}"))


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(SLOW_NAMES))
def test_slow_names_resolve(name):
    assert callable(resolve_name(name))


def test_documented_names_resolve():
    paths = [ROOT_DIRECTORY / "README.md", *ROOT_DIRECTORY.glob("docs/*.md")]
    names = {name for path in paths if path.name != "architecture.md" for name in find_documented_names(path)}
    assert "emotune.lm.models:make_lm" in names
    for name in sorted(names):
        assert resolve_name(name) is not None
