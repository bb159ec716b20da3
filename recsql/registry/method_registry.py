"""The predictors and rankers, read from declarations such as `-- @needs x` in their SQL files."""

import re
from dataclasses import dataclass
from enum import StrEnum
from pathlib import PurePosixPath

from recsql.definitions import dependency_graph, sql_loader

_DECLARATION_PATTERN = re.compile(r"^-- @(\w+) (.*)$", re.MULTILINE)


class Dependency(StrEnum):
    """A model that a method can depend on. The value names the definition that provides it."""

    DEVIATIONS = "deviations_for"
    USER_NEIGHBOURS = "user_neighbours"
    ITEM_NEIGHBOURS = "item_neighbours"
    FEATURES = "item_features"
    VECTORS = "item_vectors"
    BLEND_WEIGHTS = "blend_weights"
    ITEM_WEIGHTS = "item_weights"


# The dependencies that `train` fits, each with a table that is empty until then.
TRAINED_TABLES = {
    Dependency.VECTORS: "_recsql_kept.training",
    Dependency.BLEND_WEIGHTS: "_recsql_kept.blend_weights",
}


@dataclass(frozen=True)
class Method:
    """One file in sql/predictors/ or sql/rankers/.

    Each field after `file` holds the `-- @` declaration of the same name: see sql/README.md.
    """

    file: str
    needs: frozenset[Dependency] = frozenset()
    settings: tuple[str, ...] = ()
    term_label: str = "item"
    offset_label: str = "baseline"
    lists: str = "rated"
    equals: str | None = None
    form: str = "plain"

    @property
    def name(self) -> str:
        return PurePosixPath(self.file).name.replace("_", "-")

    @property
    def macro(self) -> str:
        return dependency_graph.get_definition_name(sql_loader.read_sql(self.file))


def _read_method(file: str) -> Method:
    declarations = dict(_DECLARATION_PATTERN.findall(sql_loader.read_sql(file)))
    needs = frozenset(map(Dependency, declarations.pop("needs", "").split()))
    return Method(file, needs, tuple(declarations.pop("settings", "").split()), **declarations)


def _read_rankers(variant: str) -> dict[str, Method]:
    files = [*sql_loader.list_files(f"rankers/{variant}"), *sql_loader.list_files("rankers")]
    return {method.name: method for method in map(_read_method, files)}


_PREDICTORS_AND_FORMS = [_read_method(file) for file in sql_loader.list_files("predictors")]

PREDICTORS = {method.name: method for method in _PREDICTORS_AND_FORMS if not method.equals}
FASTER_FORMS = [method for method in _PREDICTORS_AND_FORMS if method.equals]
RANKERS = _read_rankers("of_ratings")
EVENT_RANKERS = _read_rankers("of_events")
WEIGHT_RANKERS = [
    name for name, ranker in RANKERS.items() if Dependency.ITEM_WEIGHTS in ranker.needs
]
# The ranker for a database that should fit no item weights.
UNFITTED_RANKER = next(name for name in RANKERS if name not in WEIGHT_RANKERS)


def get_rankers(feedback: str) -> dict[str, Method]:
    """Return the rankers by name, for a `feedback` of "ratings" or "implicit"."""
    return EVENT_RANKERS if feedback == "implicit" else RANKERS


def find_predictors_requiring(*dependencies: Dependency) -> list[str]:
    """Return the predictors that need any of `dependencies`, those with fewest needs first."""
    names = [name for name, method in PREDICTORS.items() if method.needs & {*dependencies}]
    return sorted(names, key=lambda name: len(PREDICTORS[name].needs))


def find_predictors_requiring_only(*dependencies: Dependency) -> list[str]:
    return [name for name, method in PREDICTORS.items() if method.needs <= {*dependencies}]


def get_sql_constants(untrained: list[str], ranking: str, feedback: str) -> dict[str, str]:
    """Return the `${...}` constants with which SQL dispatches on a method's name."""
    form_branches = [
        f"method_name = '{method.equals}' AND form = '{method.form}' THEN '{method.macro}'"
        for method in FASTER_FORMS
    ]
    return {
        "method_macro": _format_case([*form_branches, *map(_format_branch, PREDICTORS.values())]),
        "ranking_macro": _format_case([*map(_format_branch, get_rankers(feedback).values())]),
        "faster_form_methods": str([form.equals for form in FASTER_FORMS]),
        "methods": ", ".join(PREDICTORS),
        "rankings": str([*get_rankers(feedback)]),
        "cold_start_methods": str(
            [name for name, method in PREDICTORS.items() if method.lists == "unrated"]
        ),
        "unfitted_rankers": str([] if ranking in WEIGHT_RANKERS else WEIGHT_RANKERS),
        "expensive_methods": str(
            find_predictors_requiring(
                Dependency.DEVIATIONS, Dependency.USER_NEIGHBOURS, Dependency.ITEM_NEIGHBOURS
            )
        ),
        "untrained": str(untrained),
    }


def _format_branch(method: Method) -> str:
    return f"method_name = '{method.name}' THEN '{method.macro}'"


def _format_case(branches: list[str]) -> str:
    return f"CASE WHEN {' WHEN '.join(branches)} END"
