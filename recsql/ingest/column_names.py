"""Recognises fields by the column names that are commonly used for them."""

import re
from collections.abc import Sequence

_USER_NOUNS = (
    "user|customer|reviewer|member|visitor|person|account|client|rater|reader|viewer|listener"
    "|buyer|shopper|student|player"
)
_ITEM_NOUNS = (
    "item|movie|film|product|book|song|track|joke|article|game|anime|recipe|business|video|show"
    "|page|url|album|course|restaurant|beer|wine"
)

_MAX_COLUMNS_WITH_WEIGHT_AS_QUANTITY = 4
_SESSION_NAMES = "(user)?session(s|id|no|number|key)?|idsession|visitid"
_ORDER_NOUNS = "order|invoice|basket|transaction|receipt|purchase"

# Each field's patterns, in order of priority. The first that matches any column is used.
_PATTERNS = {
    "user": [
        f"({_USER_NOUNS})id|id({_USER_NOUNS})|uid",
        f"({_USER_NOUNS})(s|no|number|key)?",
        _SESSION_NAMES,
        f"({_USER_NOUNS}|your)name|(customer|user)?email(address)?",
    ],
    "item": [
        f"({_ITEM_NOUNS})id|id({_ITEM_NOUNS})|iid",
        f"({_ITEM_NOUNS})(s|no|number|key|code)?|isbn|asin|sku|stockcode",
        "parentasin|(prod|variant|sku)id|(lineitem|variant|product)sku",
        f"({_ITEM_NOUNS})?title|({_ITEM_NOUNS})name|isbn1[03]|artist(id)?",
    ],
    "rating": [
        f"({_USER_NOUNS}|{_ITEM_NOUNS}|review|star|my|your)?ratings?|stars?",
        "(review)?score|overall|rate|grade",
    ],
    "time": [
        "ratedat|occurredat|timestamp(ms|s)?|unix(review)?time",
        "(rating|review)?date(time|rated)?|rated(on)?|ts",
        "time|ratingtime|createdat",
        "(invoice|order|purchase|transaction|event)(date(time)?|time(stamp)?|ts)|tdat",
    ],
    "tag": ["tag|keyword"],
    "title": [
        f"({_ITEM_NOUNS})?title",
        f"({_ITEM_NOUNS}|prod)name|lineitemname",
        "name",
        f"({_ITEM_NOUNS})?description",
    ],
}
# The fields that only events have. `is_known_name`, which detects headers, ignores them.
_EVENT_PATTERNS = {
    "event": [
        "event(type|name|kind)?|(feedback|interaction|behaviou?r|action|activity)(type)?",
        "type|kind",
    ],
    "quantity": [
        "(lineitem|order|item|product)?(quantity|qty)(ordered)?|units",
        "(play|listen|view|click|purchase)?counts?|plays|weight",
    ],
    "order": [f"({_ORDER_NOUNS})id", f"({_ORDER_NOUNS})(no|num|number|key|ref)?", _SESSION_NAMES],
    "label": ["label|target|(is)?(click|like|purchase|convert)(ed|d)|isclick|click|like"],
    "logged_title": [
        f"({_ITEM_NOUNS})?title",
        f"({_ITEM_NOUNS}|prod|lineitem)name",
        f"({_ITEM_NOUNS})?description",
    ],
}
_PATTERNS["id"] = [*_PATTERNS["item"][:1], "id", *_PATTERNS["item"][1:3]]


def strip_type_suffix(name: str) -> str:
    """Remove the type that RecBole appends to a column name, as in `user_id:token`."""
    return re.sub(r":(token|float)(_seq)?$", "", name.strip())


def normalize_name(name: str) -> str:
    return re.sub(r"[\W_]", "", strip_type_suffix(name).lower())


def find_matching_columns(field: str, header: Sequence[str]) -> list[int]:
    """Return the 1-based numbers of the columns in `header` that best match `field`."""
    normalized_names = [normalize_name(name) for name in header]
    if len(header) > _MAX_COLUMNS_WITH_WEIGHT_AS_QUANTITY:
        # In a wider table, such as order lines, `weight` is a physical weight.
        normalized_names = ["" if name == "weight" else name for name in normalized_names]
    for pattern in (_PATTERNS | _EVENT_PATTERNS)[field]:
        if numbers := [
            n for n, name in enumerate(normalized_names, 1) if re.fullmatch(pattern, name)
        ]:
            return numbers
    return []


_KNOWN_NAME = re.compile(
    "|".join(pattern for patterns in _PATTERNS.values() for pattern in patterns)
)


def is_known_name(name: str) -> bool:
    return _KNOWN_NAME.fullmatch(normalize_name(name)) is not None
