"""Write the fixtures of a release: `python -m tests.compatibility.generate OUTPUT_DIRECTORY`.

Run it with that release's `emotune` first on `PYTHONPATH`. Never regenerate an earlier release's fixtures:
users still have such files. `snapshots.json` alone may be replaced, when a change of behaviour is intended.
"""

import json
import os
import shutil
import sys
from contextlib import chdir, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import dspy

import emotune
from emotune.cli import main
from emotune.web.corrections import CorrectionStore
from tests.compatibility import scenarios
from tests.compatibility.scenarios import EXAMPLES, PROGRAM_FACTORIES, REPLY_EXAMPLES, create_lm, record_run


def write_json(path, value):
    path.write_text(json.dumps(value, indent=1) + "\n", encoding="utf-8")


def use_cache(name):
    os.environ["EMOTUNE_CACHE"] = str(Path("caches", name).resolve())
    return Path("caches", name)


def write_programs(output_directory, provider):
    snapshots, identities, saved_runs = {}, {}, {}

    def save_program(name, program):
        emotune.save(program, output_directory / "programs" / name)
        use_cache(f"saved-{name}")
        lm = "none" if name in ("eicl-encoder", "eicl-preset") else create_lm()
        saved_runs[name] = record_run(emotune.load(output_directory / "programs" / name, lm), provider)

    for name, create_program in PROGRAM_FACTORIES.items():
        use_cache(name)
        program = create_program(create_lm())
        snapshots[name] = record_run(program, provider)
        if name != "icl":  # its identity includes the modification time of a downloaded model
            identities[name] = program.compute_identity()
        if name != "eicl-preset":  # it would copy the starter examples
            save_program(name, program)
    use_cache("tuner")
    tuned = scenarios.tune_program(create_lm())
    print(tuned.report)
    save_program("eicl-tuned", tuned)
    shutil.rmtree(output_directory / "programs/eicl-tuned/tuning")  # `load` does not read it

    (output_directory / "states").mkdir()
    tuned.save(output_directory / "states/eicl-tuned.json")
    demos = {
        "eicl": dspy.Example(text="Marvellous, it broke.", label="angry").with_inputs("text"),
        "aer": dspy.Example(text="Marvellous, it broke.", label="angry").with_inputs("text"),
        "reply": dspy.Example(message="The lamp broke.", reply="What a pity.").with_inputs("message"),
    }
    for name, demo in demos.items():
        use_cache(f"optimized-{name}")
        optimizer = dspy.BootstrapFewShot(metric=lambda *_: True)
        program = optimizer.compile(PROGRAM_FACTORIES[name](create_lm()), trainset=[demo])
        program.predict.signature = program.predict.signature.with_instructions(
            scenarios.OPTIMIZED_INSTRUCTION
        )
        program.save(output_directory / f"states/{name}.json")
        use_cache(f"state-{name}")
        restored = PROGRAM_FACTORIES[name](create_lm())
        restored.load(output_directory / f"states/{name}.json")
        saved_runs[f"state-{name}"] = record_run(restored, provider)
        if name == "eicl":
            program.set_lm(create_lm())
            program.save(output_directory / "states/eicl-with-lm.json")
        save_program(f"{name}-optimized", program)

    # Entries in the semantic space are left out: their keys depend on the download.
    for source in ("eicl-encoder/banks", "aer/notes", "reply/notes", "tuner/notes"):
        shutil.copytree(
            Path("caches", source), output_directory / "cache" / Path(source).name, dirs_exist_ok=True
        )
    write_json(output_directory / "snapshots.json", {"programs": snapshots, "saved": saved_runs})
    write_json(output_directory / "identities.json", identities)


def write_jobs(output_directory, provider):
    use_cache("jobs")
    scenarios.write_job_inputs(Path())
    provider.prompts.clear()
    with suppress(SystemExit):
        main([*scenarios.LABEL_COMMAND, "--max-cost", "1"])
    shutil.copy(".out.csv.emotune-progress", output_directory / "progress.sqlite")
    print(f"The unfinished job made {len(provider.prompts)} calls.")
    with suppress(SystemExit):
        main(scenarios.REPRODUCE_COMMAND)
    shutil.copytree("reproduction", output_directory / "reproduction", ignore=shutil.ignore_patterns("*.png"))
    shutil.copytree("caches/jobs/notes", output_directory / "cache/notes", dirs_exist_ok=True)


def write_stores(output_directory):
    documents = {}
    for name, space in {"labels": "mini", "replies": "sentence-transformers/all-MiniLM-L6-v2"}.items():
        store = emotune.LangChainStore(vector_store := scenarios.create_vector_store(space))
        store.add(EXAMPLES) if name == "labels" else store.add_replies(REPLY_EXAMPLES)
        documents[name] = [
            {"id": stored["id"], "page_content": stored["text"], "metadata": stored["metadata"]}
            for stored in vector_store.store.values()
        ]
        if name == "labels":
            emotune.save(emotune.EICL(store=store, lm="none"), output_directory / "program-with-store")
    write_json(output_directory / "stores.json", documents)


def write_corrections(output_directory):
    store = CorrectionStore(emotune.EICL(EXAMPLES, lm="none"), output_directory / "corrections")
    for text, label in scenarios.CORRECTIONS.items():
        store.set_label(text, label)


def write_base_encoder(directory):
    """Write a random BERT with one layer of width 8."""
    import torch
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import BertConfig, BertModel, PreTrainedTokenizerFast

    words = ["[PAD]", "[UNK]", *sorted({word for row in EXAMPLES for word in row["text"].split()})]
    tokenizer = Tokenizer(models.WordLevel({word: index for index, word in enumerate(words)}, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="[PAD]").save_pretrained(directory)
    torch.manual_seed(0)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    BertModel(BertConfig(vocab_size=len(words), **sizes)).save_pretrained(directory)


def write_training(output_directory):
    cache_directory, steps = use_cache("training"), []
    write_base_encoder(base_directory := output_directory / "base-encoder")

    def interrupt_second_epoch():
        steps.append(None)
        if len(steps) == 2:
            raise KeyboardInterrupt

    arguments = {"output": "space", "space": base_directory, **scenarios.TRAINING_ARGUMENTS}
    with scenarios.train_on_cpu(interrupt_second_epoch):
        with suppress(KeyboardInterrupt):
            emotune.train(**arguments)
        shutil.copytree(next(cache_directory.glob("checkpoints/*/")), output_directory / "checkpoint")
        emotune.train(**arguments)
    shutil.copytree("space", output_directory / "space")
    program = emotune.EICL(EXAMPLES[:4], space="./space", k2=0, lm="none")
    emotune.save(program, output_directory / "program-with-space")
    write_json(output_directory / "space-results.json", scenarios.predict_results(program))


if __name__ == "__main__":
    output_directory = Path(sys.argv[1]).resolve()
    output_directory.mkdir(parents=True)
    with TemporaryDirectory() as working_directory, chdir(working_directory):
        with scenarios.run_provider() as provider:
            write_programs(output_directory, provider)
            write_jobs(output_directory, provider)
        write_stores(output_directory)
        write_corrections(output_directory)
        write_training(output_directory)
    for lock_file in output_directory.rglob("*.lock"):
        lock_file.unlink()
