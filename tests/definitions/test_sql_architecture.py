"""The SQL respects its layers and declared dependencies. import-linter checks the Python."""

import re
from itertools import product

import pytest
from sqlglot import exp

from recsql.definitions import dependency_graph, sql_loader, sql_parser
from recsql.registry import method_registry, settings
from recsql.tracking.build_state import DerivedSchema, TrainingState

DEFAULTS = {name: setting.default for name, setting in settings.SETTINGS.items()}
CONSTANTS = DerivedSchema(1, 1, []).get_constants(DEFAULTS, TrainingState()) | {"identity": ""}
SQL_BY_FILE = {
    name: sql_loader.render_sql(name, **CONSTANTS) for name in sql_loader.list_definitions()
}
# A database has one variant from each consecutive pair in VARIANTS, and variants define the same
# names. So each combination of variants has its own {definition name: SQL file} mapping.
FILE_MAPPINGS = [
    {
        dependency_graph.get_definition_name(SQL_BY_FILE[file]): file
        for file in sql_loader.list_definitions(variants)
    }
    for variants in product(*zip(sql_loader.VARIANTS[::2], sql_loader.VARIANTS[1::2], strict=True))
]
RANKERS = sorted(
    {*method_registry.RANKERS.values(), *method_registry.EVENT_RANKERS.values()},
    key=lambda m: m.file,
)


def get_layer_index(file):
    return sql_loader.LAYERS.index(file.partition("/")[0])


def find_transitive_references(file, file_mapping):
    direct = dependency_graph.find_references(SQL_BY_FILE[file])
    return direct.union(
        *(find_transitive_references(file_mapping[name], file_mapping) for name in direct)
    )


def test_file_mappings_cover_every_variant():
    assert {file for file_mapping in FILE_MAPPINGS for file in file_mapping.values()} == set(
        SQL_BY_FILE
    )


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("SELECT * FROM _recsql.a JOIN elsewhere USING (id)", {"_recsql.a"}),
        (
            "SELECT _recsql.k(id) FROM _recsql.m('_recsql.b')",
            {"_recsql.k", "_recsql.m", "_recsql.b"},
        ),
        ("SELECT * FROM query('FROM _recsql.c(1)')", {"_recsql.c"}),
    ],
)
def test_find_references_returns_private_names(query, expected):
    assert (
        dependency_graph.find_references(
            f"CREATE OR REPLACE MACRO _recsql.x(n := 1) AS TABLE {query};"
        )
        == expected
    )


def test_find_references_includes_every_name_that_sqlglot_finds():
    for name, text in SQL_BY_FILE.items():
        if body := sql_parser.parse_definition(text).body:
            parsed = set(map(sql_parser.get_private_name, body.walk())) - {None}
            assert parsed <= dependency_graph.find_references(text), name


def test_definitions_do_not_depend_on_later_layers():
    edges = {
        (file, file_mapping[name])
        for file_mapping in FILE_MAPPINGS
        for file in file_mapping.values()
        for name in dependency_graph.find_references(SQL_BY_FILE[file])
    }
    assert len(edges) > len(SQL_BY_FILE)
    assert [
        (file, dependency)
        for file, dependency in edges
        if get_layer_index(dependency) > get_layer_index(file)
    ] == []


def test_definitions_read_no_unqualified_tables():
    unqualified_tables = []
    for name, text in SQL_BY_FILE.items():
        if body := sql_parser.parse_definition(text).body:
            cte_names = {cte.alias for cte in body.find_all(exp.CTE)}
            tables = (
                table
                for table in body.find_all(exp.Table)
                if isinstance(table.this, exp.Identifier)
            )
            unqualified_tables += [
                (name, table.name)
                for table in tables
                if not table.db and table.name not in cte_names
            ]
    assert unqualified_tables == []


@pytest.mark.parametrize(
    "method", [*method_registry.PREDICTORS.values(), *RANKERS], ids=lambda m: m.name
)
def test_declared_dependencies_equal_actual_dependencies(method):
    references = {
        name.removeprefix("_recsql.")
        for file_mapping in FILE_MAPPINGS
        if method.file in file_mapping.values()
        for name in find_transitive_references(method.file, file_mapping)
    }
    references |= set(re.findall(r"_recsql_kept\.(\w+)", SQL_BY_FILE[method.file]))
    assert method.needs == references & set(method_registry.Dependency)
    assert set(method.settings) <= set(settings.SETTINGS)


def test_every_sql_file_starts_with_a_comment():
    files = [
        *sql_loader.SQL_DIRECTORY.rglob("*.sql"),
        *sql_loader.MIGRATIONS_DIRECTORY.glob("*.sql"),
    ]
    assert files
    assert [path.name for path in files if not path.read_text().startswith("-- ")] == []


def test_sql_readme_links_every_method_and_has_no_broken_link():
    links = set(re.findall(r"\]\(([^)#]+)\)", (sql_loader.SQL_DIRECTORY / "README.md").read_text()))
    assert [link for link in links if not (sql_loader.SQL_DIRECTORY / link).exists()] == []
    methods = [*method_registry.PREDICTORS.values(), *method_registry.FASTER_FORMS, *RANKERS]
    assert {f"{method.file}.sql" for method in methods} <= links
