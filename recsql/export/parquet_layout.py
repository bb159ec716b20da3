"""The Parquet directory layout that `spark` and `export --parquet` write, and `import` reads."""

import re
from collections.abc import Callable, Sequence

from recsql.errors import RecsqlError, validate_choice
from recsql.messages import format_option
from recsql.models import item_weights
from recsql.registry import settings

RELATIONS = (
    "ratings",
    "events",
    "global_mean",
    "user_bias",
    "item_bias",
    "deviations",
    "item_neighbours",
    "item_weights",
    "basket_weights",
    "leanings",
    "recommendations",
)
FITTED_RELATIONS = {"item_weights", "basket_weights", "leanings"}
_EVENT_RELATIONS = {"events", "basket_weights", "leanings"}
# The tables of removals, by directory. Each that is not empty is exported with the rows.
REMOVAL_TABLES = {
    "delisted_items": "_recsql_kept.delisted_items",
    "tombstones": "_recsql_kept.tombstones",
}

# Written last, into a directory that is then renamed, so only complete output has it.
SUCCESS_MARKER = "_RECSQL_SUCCESS"

# Everything that `replace` may delete: these directories, and these files in them and beside them.
OUTPUT_DIRECTORIES = (*RELATIONS, *REMOVAL_TABLES, "predictions")
_TOP_LEVEL_FILE = re.compile(rf"{SUCCESS_MARKER}|\.{SUCCESS_MARKER}\.crc|\.DS_Store")
_PART_NAME = (
    r"part-\d{5,}(-[-0-9a-f]{36}[-.]c\d+|-tid-[-\w]+)?(\.\w+)?\.parquet"
    r"|_SUCCESS|_(common_)?metadata|_(started|committed)_\w+"
)
_RELATION_FILE = re.compile(rf"{_PART_NAME}|\.({_PART_NAME})\.crc|\.DS_Store")
_MAX_LISTED_ENTRIES = 10


def resolve_relations(only: Sequence[str], config: settings.Config) -> list[str]:
    """Validate the relation names in `only`. If it is empty, return all that `config` supports."""
    requested = [validate_choice("relation", name, RELATIONS) for name in dict.fromkeys(only)]
    if FITTED_RELATIONS & {*requested}:
        item_weights.require_item_weights(config)
    unavailable = set() if settings.is_implicit(config) else _EVENT_RELATIONS
    if invalid := unavailable & {*requested}:
        raise RecsqlError(f"Only implicit feedback has the relation {min(invalid)}.")
    unavailable = (
        unavailable if item_weights.uses_item_weights(config) else unavailable | FITTED_RELATIONS
    )
    return requested or [name for name in RELATIONS if name not in unavailable]


def validate_replaceable(
    output_path: object, list_directory: Callable[[str], Sequence[str]], replace: bool
) -> None:
    """Raise unless `replace` is set and the existing `output_path` holds only earlier output.

    `list_directory` takes a path relative to `output_path`, which may be ".". It returns the names
    of the entries, with a trailing slash on each directory.
    """
    entries = list_directory(".")
    if entries and SUCCESS_MARKER not in entries:
        raise RecsqlError(f"{output_path} exists and is not recsql's output; choose another name.")
    foreign_entries = []
    for entry in sorted(entries):
        if entry.endswith("/") and entry[:-1] in OUTPUT_DIRECTORIES:
            names = sorted(list_directory(entry))
            foreign_entries += [
                entry + name for name in names if not _RELATION_FILE.fullmatch(name)
            ]
        elif not _TOP_LEVEL_FILE.fullmatch(entry):
            foreign_entries.append(entry)
    if foreign_entries:
        listing = ", ".join(foreign_entries[:_MAX_LISTED_ENTRIES])
        if len(foreign_entries) > _MAX_LISTED_ENTRIES:
            listing += f" and {len(foreign_entries) - _MAX_LISTED_ENTRIES:,} more"
        raise RecsqlError(
            f"{output_path} contains entries that recsql did not write, which "
            f"{format_option('replace', True)} would delete: {listing}. Move them, or choose "
            "another output directory."
        )
    if not replace:
        raise RecsqlError(
            f"{output_path} exists; add {format_option('replace', True)} to replace it."
        )
