"""python -m recipes.version2 DATA --space mini --work DIR"""

from pathlib import Path

import click

from emotune.training.loop import Schedule
from recipes.version2.builder import Recipe, build_space
from recipes.version2.corpus import ROW_COUNTS

_LEARNING_RATES = {"tiny": 3e-4, "mini": 1.5e-4, "roberta": 3e-4}


@click.command(context_settings={"show_default": True})
@click.argument(
    "data_directory", metavar="DATA", type=click.Path(exists=True, file_okay=False, path_type=Path)
)
@click.option("--space", type=click.Choice(list(_LEARNING_RATES)), default="mini", help="The space to train.")
@click.option("--work", "work_directory", type=Path, default="runs/version2", help="The output directory.")
@click.option("--base", help="The space that initializes training. By default, the shipped --space.")
@click.option("--teacher", help="The space that provides soft targets. By default, the base.")
@click.option("--scale", type=click.FloatRange(0.001), default=1.0, help="The factor on each row count.")
@click.option("--epochs", type=click.IntRange(1), default=1)
@click.option("--semantic-weight", type=float, default=4.0, help="The weight of the untuned MiniLM's vector.")
@click.option("--seed", type=int, default=0)
def main(
    data_directory: Path,
    space: str,
    work_directory: Path,
    base: str | None,
    teacher: str | None,
    scale: float,
    epochs: int,
    semantic_weight: float,
    seed: int,
) -> None:
    """Train version 2 of a space from the corpora in DATA. Rerun the same command to resume."""
    recipe = Recipe(
        base=base or space,
        teacher=teacher or base or space,
        row_counts={source: round(scale * count) for source, count in ROW_COUNTS.items()},
        semantic_weight=semantic_weight,
        schedule=Schedule(epochs, _LEARNING_RATES[space], head_rate=1e-3, seed=seed),
    )
    click.echo(build_space(recipe, data_directory, work_directory, space))


if __name__ == "__main__":
    main()
