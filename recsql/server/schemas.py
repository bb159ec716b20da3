"""The parameters of each route: those of its API method, except the ones that name a file."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, StrictInt

from recsql import choices
from recsql.server import limits

Id = Annotated[str, Field(pattern=r"\S")]
ListLength = Annotated[
    int, Field(ge=1, le=limits.MAX_LIST_LENGTH, description="The length of the list.")
]
Item = Annotated[Id, Field(description="An id or a title.")]
Where = Annotated[str | None, Field(description="A condition in SQL on the items' columns.")]
IdList = Annotated[tuple[Id, ...], Field(max_length=limits.MAX_LIST_LENGTH)]
Given = Annotated[
    IdList, Field(description="An anonymous user's ITEM=RATING, or on events an ITEM.")
]


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)


class Recommend(Arguments):
    user: Id | None = None
    n: ListLength = 10
    given: Given = ()
    method: str | None = None
    where: Where = None
    exclude: IdList = ()
    max_per: Annotated[str | None, Field(description="COLUMN=N")] = None
    repeats: bool | None = None


class Predict(Arguments):
    user: Id | None = None
    item: Item
    given: Given = ()
    method: str | None = None


class Explain(Predict):
    ranking: bool = False
    repeats: bool | None = None


class Similar(Arguments):
    item: Item | None = None
    user: Id | None = None
    n: ListLength = 10
    similarity: str | None = None
    where: Where = None


class Top(Arguments):
    n: ListLength = 10
    where: Where = None
    exclude: IdList = ()
    trending: bool = False


class Audience(Arguments):
    item: Item
    n: ListLength = 10
    repeats: bool | None = None


class Unrate(Arguments):
    user: Id | StrictInt
    item: Id | StrictInt


class Forget(Arguments):
    user: Id | StrictInt | Annotated[list[Id | StrictInt], Field(min_length=1)]


def describe_request_body(schema: dict[str, Any], **other_media_types: object) -> dict[str, Any]:
    """Return the OpenAPI description of a body that the route parses itself."""
    content = {"application/json": {"schema": schema}} | other_media_types
    return {"requestBody": {"required": True, "content": content}}


def describe_table_body(table: str) -> dict[str, Any]:
    cell_schema = {"type": ["string", "number", "null"]}
    columns = choices.COLUMNS[table]
    row_schema = {
        "type": "object",
        "properties": dict.fromkeys(columns, cell_schema),
        "required": [name for name in columns if name in ("user_id", "item_id", "rating")],
        "additionalProperties": table == "items",
    }
    return describe_request_body(
        {"type": "array", "items": row_schema}, **{"text/csv": {"schema": {"type": "string"}}}
    )
