"""Tell a folder from a name on the Hugging Face Hub, without asking the Hub."""

import re
from difflib import get_close_matches
from pathlib import Path

from huggingface_hub import constants, try_to_load_from_cache
from huggingface_hub.errors import HFValidationError
from huggingface_hub.utils import validate_repo_id

from dialsumm_eval.common.errors import LoadError

# Slow mirrors are given timeouts that mean for ever. Past 24 days, the client's `poll` overflows.
constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, 20 * 24 * 3600)

RUNS = "runs"  # where training writes by default
# Only the Hub's oldest models go by a name with no owner, such as roberta-large.
_OWNERLESS = re.compile(
    r"((al|camem|distil)?bert|(distil|xlm-)?roberta|t5|xlm|xlnet)-(small|base|x*large|\d+b|mlm)"
)


def locate(name: str) -> str:
    """The folder, or else the Hub name. What may be a mistyped path never leaves the machine."""
    path = Path(name).expanduser()
    if name and path.is_dir():
        return str(path)
    if path.is_file():
        raise LoadError("it is a file, not a model's folder")

    nearest = _nearest_folder(path)
    hint = f" (did you mean {nearest}?)" if nearest else ""
    if not _is_repo_id(name):
        raise LoadError(f"there is no such folder{hint}, and a name on the Hub is OWNER/MODEL")
    owner = name.rpartition("/")[0]
    looks_local = owner and (owner == RUNS or Path(owner).is_dir() or nearest)
    if looks_local and not isinstance(try_to_load_from_cache(name, "config.json"), str):
        raise LoadError(
            f"there is no such folder{hint}. It reads as a path, so the Hub was not asked; "
            f"if it is a Hub model, run `hf download {name} config.json` first"
        )
    return name


def _is_repo_id(name: str) -> bool:
    try:
        validate_repo_id(name)
    except HFValidationError:
        return False
    return "/" in name or bool(_OWNERLESS.match(name))


def _nearest_folder(path: Path) -> Path | None:
    """An existing one, each part of whose path is spelt much like this one's."""
    found = Path()
    for part in path.parts:
        if not (found / part).is_dir():
            folders = [each.name for each in found.glob("*/")]
            if not (close := get_close_matches(part, folders, n=1, cutoff=0.75)):
                return None
            [part] = close
        found /= part
    return found if path.parts else None
