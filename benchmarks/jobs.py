"""The benchmark job for each command, in its command-line, Python, SQL and HTTP forms."""

import json
import urllib.parse
import urllib.request
from dataclasses import dataclass, field

SCAN, COPY = "a scan", "a copy"
_POST_ROUTES = {"rate": "ratings", "record": "events", "unrate": "unrate", "forget": "forget"}
_GET_ROUTES = ("predict", "recommend", "similar", "audience", "explain", "top", "status")
_COLUMN_BY_ARGUMENT = {"user": "user_id", "item": "item_id"}
_METHOD_BY_COMMAND = {"import": "import_models"}


@dataclass
class Job:
    """One command. It is compared with the sum of its `baselines`' times."""

    command: str
    arguments: dict = field(default_factory=dict)
    options: dict = field(default_factory=dict)
    baselines: tuple = (SCAN,)
    sql: str | None = None
    writes: bool = False
    is_fast: bool = True  # a fast job is timed for several users and items on one connection

    @property
    def name(self):
        return " ".join([self.command, *(f"--{option}" for option in self.options)])

    def build_command_line(self):
        options = [
            (f"--{name}",) if value is True else (f"--{name}", value)
            for name, value in self.options.items()
        ]
        format_option = ("--format", "csv") if self.command in _GET_ROUTES else ()
        return [
            self.command,
            *self.arguments.values(),
            *(part for option in options for part in option),
            *format_option,
        ]

    def call_method(self, db):
        options = dict(self.options)
        method = "export_parquet" if options.pop("parquet", None) else self.command
        if "given" in options:
            options["given"] = [options["given"]]
        return getattr(db, _METHOD_BY_COMMAND.get(method, method))(
            *self.arguments.values(), **options
        )

    def build_request(self, address):
        if path := _POST_ROUTES.get(self.command):
            row = {
                _COLUMN_BY_ARGUMENT.get(name, name): value for name, value in self.arguments.items()
            }
            body = json.dumps(self.arguments if path == self.command else [row]).encode()
            headers = {"Content-Type": "application/json"}
            return urllib.request.Request(f"{address}/{path}", body, headers)
        if self.command in _GET_ROUTES and self.is_fast:
            return (
                f"{address}/{self.command}?{urllib.parse.urlencode(self.arguments | self.options)}"
            )
        return None


def create_jobs(user, item, seen_item, directory, is_implicit):
    """Return all jobs for `user`, who has `seen_item` and does not have `item`."""
    user_argument, item_argument = {"user": user}, {"item": item}
    pair = user_argument | item_argument
    top_ten_clause = "QUALIFY row_number() OVER (PARTITION BY user_id ORDER BY score DESC) <= 10"
    item_clause = f"WHERE item_id = '{item}' ORDER BY score DESC LIMIT 10"
    fit_baselines = ("ALS's fit",) if is_implicit else ("ALS's fit", "Slope One's fit")
    given = {"given": item if is_implicit else f"{item}=5"}
    slow, implicit = {"is_fast": False}, {"implicit": True} if is_implicit else {}
    replace = {"replace": True}
    common_jobs = [
        Job("recommend", user_argument, {}, ("ALS's list",), f"FROM recommend('{user}')"),
        Job("recommend", {}, given, ("ALS's new user",), f"FROM recommend_given(['{item}'])"),
        Job(
            "similar",
            item_argument,
            {"similarity": "related"},
            ("ALS's similar",),
            f"FROM related_items {item_clause}",
        ),
        Job("audience", item_argument, sql=f"FROM recommendation_scores {item_clause}"),
        Job("explain", pair, {"ranking": True}),
        Job("top", sql="FROM top_items LIMIT 10"),
        Job("status"),
        Job("config"),
        Job("sql", {"query": "SELECT count(*) FROM ratings"}),
        Job(
            "unrate", user_argument | {"item": seen_item}, baselines=fit_baselines[-1:], writes=True
        ),
        Job("refresh", writes=True),
        Job("forget", user_argument, baselines=(COPY,), writes=True, **slow),
        Job(
            "recommend",
            {},
            {"all": True},
            ("ALS's lists",),
            f"FROM recommendation_scores {top_ten_clause}",
            **slow,
        ),
        Job(
            "similar",
            {},
            {"all": True},
            ("ALS's similar, for all",),
            "FROM related_items WHERE rank <= 10",
            **slow,
        ),
        Job("export", {"file": directory / "export.duckdb"}, baselines=(COPY,), **slow),
        Job("check", baselines=fit_baselines, **slow),
        Job(
            "load",
            {"file": directory / "source.csv"},
            implicit | replace,
            fit_baselines,
            writes=True,
            **slow,
        ),
        Job(
            "export",
            {"directory": directory / "models"},
            {"parquet": True} | replace,
            (*fit_baselines, "ALS's lists"),
            **slow,
        ),
        Job("import", {"directory": directory / "models"}, replace, (COPY,), writes=True, **slow),
    ]
    if is_implicit:
        return [
            *common_jobs,
            Job("record", pair, baselines=fit_baselines, writes=True),
            Job("evaluate", {}, {"method": "item-ridge"}, (*fit_baselines, "ALS's lists"), **slow),
        ]
    evaluation_baselines = (*fit_baselines, "Slope One's test", "ALS's lists")
    return [
        *common_jobs,
        Job("predict", pair, {}, ("Slope One's predict",), f"FROM predict('{user}', '{item}')"),
        Job("explain", pair),
        Job("rate", pair | {"rating": 3}, baselines=fit_baselines[-1:], writes=True),
        Job(
            "predict",
            {},
            {"pairs": directory / "pairs.csv"},
            ("Slope One's test",),
            "FROM predict_pairs('pairs')",
            **slow,
        ),
        Job("train", {}, {"method": "mf"}, ("SVD's fit",), writes=True, **slow),
        Job("evaluate", {}, {"method": "slope-one-weighted"}, evaluation_baselines, **slow),
    ]
