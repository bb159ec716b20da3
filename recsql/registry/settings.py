"""The settings: their defaults, their parsers, and their storage in the file."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from recsql.errors import UsageError, validate_choice
from recsql.registry import method_registry
from recsql.storage.database import Database

Config = Mapping[str, Any]

_MAX_HALF_LIFE_DAYS = 1e9  # the half-life that stands for no decay


def _parse_number(text: str) -> float:
    if not 0 <= float(text) <= 1e15:
        raise ValueError(text)
    return float(text)


def _parse_scale(text: str) -> tuple[float, float] | None:
    if text == "auto":
        return None
    low, high = map(float, re.split(r"\s*,\s*|\s+", text))
    if not -math.inf < low < high < math.inf:
        raise ValueError(text)
    return low, high


def _make_integer_parser(minimum: int, maximum: int) -> Callable[[str], int]:
    def parse_integer(text: str) -> int:
        if not minimum <= int(text) <= maximum:
            raise ValueError(text)
        return int(text)

    return parse_integer


_parse_count = _make_integer_parser(1, 100_000)
_parse_neighbour_count = _make_integer_parser(1, 500)
_parse_factor_count = _make_integer_parser(2, 200)


def _parse_count_or_zero(text: str) -> int:
    return 0 if text == "0" else _parse_count(text)


def _parse_thread_count(text: str) -> int | None:
    if text != "auto" and not 1 <= int(text) <= 1024:
        raise ValueError(text)
    return None if text == "auto" else int(text)


def _parse_memory_size(text: str) -> str:
    size = re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([MGT])i?B", text, re.IGNORECASE)
    if not size or float(size[1]) * 1000 ** "MGT".index(size[2].upper()) < 20:
        raise ValueError(text)
    return text


def _parse_signed_fraction(text: str) -> float:
    if not -1 <= float(text) <= 1:
        raise ValueError(text)
    return float(text)


def _parse_boolean(text: str) -> bool:
    return ["off", "on", "false", "true", "no", "yes", "0", "1"].index(text.lower()) % 2 == 1


def _parse_half_life(text: str) -> float | None:
    if text in ("auto", "off"):
        return None if text == "auto" else _MAX_HALF_LIFE_DAYS
    if not 1e-3 <= float(text) <= _MAX_HALF_LIFE_DAYS:
        raise ValueError(text)
    return float(text)


def _parse_event_weights(text: str) -> str:
    if text == "auto":
        return text
    pairs = [part.split("=") for part in re.split(r"[,;]", text)]
    if not all(any(map(str.isalnum, event_type)) for event_type, _ in pairs):
        raise ValueError(text)
    return ",".join(f"{event_type.strip()}={_parse_number(weight)}" for event_type, weight in pairs)


def _make_choice_parser(label: str, *choices: str) -> Callable[[str], str]:
    return lambda text: validate_choice(label, text, choices)


# The values that each parser accepts, for error messages.
_EXPECTED_VALUES: dict[object, str] = {
    _parse_number: "a number from 0 up",
    _parse_scale: "LOW HIGH with LOW below HIGH, or auto",
    _parse_count: "an integer from 1 to 100,000",
    _parse_neighbour_count: "an integer from 1 to 500",
    _parse_factor_count: "an integer from 2 to 200",
    _parse_count_or_zero: "an integer from 0 to 100,000",
    _parse_thread_count: "an integer from 1 to 1,024, or auto",
    _parse_memory_size: "a size from 20MB up, such as 512MB or 8GB",
    _parse_signed_fraction: "a number from -1 to 1",
    _parse_boolean: "on or off",
    _parse_half_life: "a number of days, auto or off",
    _parse_event_weights: "weights from 0 up, such as view=1,purchase=5, or auto",
}


@dataclass(frozen=True)
class Setting:
    default: str
    parse: Callable[[str], Any]
    description: str


# The resource limits, each with the name of its DuckDB option.
LIMITS = {"memory": "memory_limit", "threads": "threads"}
# The settings that definitions embed as `${...}` constants.
CONSTANTS = ("method", "similarity", "k", "ranking", "peers", "repeats", "feedback")
SIMILARITIES = ("pearson", "cosine", "jaccard")
SETTINGS = {
    "method": Setting(
        "slope-one-weighted",
        _make_choice_parser("method", *method_registry.PREDICTORS),
        "the method that predicts ratings",
    ),
    "similarity": Setting(
        "pearson",
        _make_choice_parser("similarity", *SIMILARITIES),
        "the similarity measure of kNN and `similar`",
    ),
    "k": Setting("40", _parse_count, "the number of neighbours in kNN"),
    "shrinkage": Setting(
        "100", _parse_number, "the shrinkage of similarities with few common ratings"
    ),
    "damping": Setting("5", _parse_number, "the regularisation strength of the biases"),
    "factors": Setting("24", _parse_factor_count, "the number of mf factors in the next `train`"),
    "ranking": Setting(
        "item-ridge",
        _make_choice_parser("method", *method_registry.EVENT_RANKERS | method_registry.PREDICTORS),
        "the ranking that `recommend` uses",
    ),
    "repeats": Setting("off", _parse_boolean, "whether a list may include its user's seen items"),
    "event_weights": Setting("auto", _parse_event_weights, "the weight of each event type"),
    "half_life": Setting(
        "auto", _parse_half_life, "the days in which an event loses half its weight"
    ),
    "ridge_penalty": Setting("60", _parse_number, "the L2 penalty on the weights of item-ridge"),
    "ridge_neighbours": Setting(
        "100", _parse_neighbour_count, "the maximum number of neighbours in each item's regression"
    ),
    "second_hop": Setting("0", _parse_number, "the weight of second-hop neighbours in item-ridge"),
    "peers": Setting("200", _parse_count, "the number of similar users in the peers ranking"),
    "popularity_penalty": Setting(
        "0.2", _parse_signed_fraction, "the penalty on popular items in item-ridge and peers"
    ),
    "min_ratings": Setting(
        "20", _parse_count, "the minimum rating count of an item that is ranked by a prediction"
    ),
    "pair_budget": Setting(
        "20000000",
        _parse_number,
        "the maximum number of stored item pairs; above it, deviations are computed per query",
    ),
    "clusters": Setting("0", _parse_count_or_zero, "the number of user clusters for user kNN"),
    "memory": Setting(
        "2GB", _parse_memory_size, "the memory limit, above which DuckDB spills to disk"
    ),
    "threads": Setting("auto", _parse_thread_count, "the number of threads that DuckDB may use"),
    "scale": Setting("auto", _parse_scale, "the lowest and the highest rating"),
    "feedback": Setting(
        "ratings",
        _make_choice_parser("feedback", "ratings", "implicit"),
        "the feedback type: ratings or implicit",
    ),
}


def format_value(value: object) -> str:
    parts = value if isinstance(value, tuple | list) else [value]
    return " ".join(str(part).strip() for part in parts)


def parse_setting(name: str, value: object) -> Any:
    """Return the parsed `value`. Raise UsageError if it is invalid or `name` is unknown."""
    setting = SETTINGS[validate_choice("setting", name, SETTINGS)]
    try:
        return setting.parse(format_value(value))
    except UsageError:
        raise
    except ValueError:
        expected = _EXPECTED_VALUES[setting.parse]
        raise UsageError(
            f"The setting `{name}` must be {expected}, not {format_value(value)!r}."
        ) from None


def read_raw_settings(db: Database) -> dict[str, str]:
    """Return the unparsed text of every setting: the stored value, or else the default."""
    stored = db.get_cached(
        "settings", lambda: dict(db.execute_sql("FROM _recsql_kept.settings").fetchall())
    )
    return {name: stored.get(name, setting.default) for name, setting in SETTINGS.items()}


def read_config(db: Database) -> Config:
    return parse_settings(read_raw_settings(db))


def parse_settings(raw_settings: Mapping[str, object]) -> Config:
    config = {name: parse_setting(name, text) for name, text in raw_settings.items()}
    return config | {"scale": (1.0, 1.0)} if is_implicit(config) else config


def is_implicit(config: Config) -> bool:
    return bool(config["feedback"] == "implicit")


def get_source_table(config: Config) -> str:
    """Return the table from which the models are derived."""
    return "main.events" if is_implicit(config) else "main.ratings"


def apply_limit(db: Database, name: str, value: object) -> None:
    """Set the DuckDB option for the resource limit `name`, or reset it if `value` is None."""
    option = LIMITS[name]
    if value:
        db.execute_sql(f"SET {option} = ?", value)
    else:
        db.execute_sql(f"RESET {option}")


def store_setting(db: Database, name: str, value: object) -> None:
    parse_setting(name, value)
    db.execute_sql(
        "INSERT OR REPLACE INTO _recsql_kept.settings VALUES (?, ?)", name, format_value(value)
    )


def reset_setting(db: Database, name: str) -> None:
    db.execute_sql("DELETE FROM _recsql_kept.settings WHERE name = ?", name)
