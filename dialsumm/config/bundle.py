"""The recipes, sweeps and launch files that come with the package."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
# A wheel carries them inside the package; a checkout has them beside it.
ROOT = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent
RECIPES = ROOT / "recipes"
SWEEPS = ROOT / "sweeps"


def other_files() -> dict[str, Path]:
    """All but the recipes, by names such as `sweeps/lambda.yaml`."""
    patterns = ("sweeps/*.yaml", "accelerate_config.yaml", "launch/[!.]*.*")
    paths = (path for pattern in patterns for path in sorted(ROOT.glob(pattern)))
    return {path.relative_to(ROOT).as_posix(): path for path in paths}


def headline(path: Path) -> str:
    """A file's first comment says what it is."""
    lines = path.read_text(encoding="utf-8").splitlines()
    return next((line.removeprefix("# ") for line in lines if line.startswith("# ")), "")
