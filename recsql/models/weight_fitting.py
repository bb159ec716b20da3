"""Runs the SQL steps that fit the item weights, on DuckDB or on Spark."""

from recsql.messages import show_progress
from recsql.models import weight_systems
from recsql.registry import settings
from recsql.storage.backend import SqlBackend, count_rows, split_range

TRAINING_MATRIX_SCRIPT = "models/item_weights/fit/training_matrix"
_SOLVER_SCRIPT = "models/item_weights/fit/solver"
_ITERATION_COUNT = 5
_BLOCK_CELLS = 6_000_000


def get_weight_tables(config: settings.Config) -> dict[str, str]:
    """Map each weight table of a file to the script section that builds its training matrix."""
    if settings.is_implicit(config):
        return {"item_weights": "from_events", "basket_weights": "from_baskets"}
    return {"item_weights": "from_ratings"}


def fit_tables(
    db: SqlBackend, targets: str, config: settings.Config, in_blocks: bool = True
) -> None:
    """Fill the temporary table `_new_<name>` for each weight table, for the items in `targets`."""
    for name, section in get_weight_tables(config).items():
        db.run_script(
            f"{TRAINING_MATRIX_SCRIPT}:{section}",
            log="main.events",
            log_statistics="_recsql.event_log_statistics",
            **config,
        )
        fit_weights(db, targets, f"_recsql.{name}", f"_new_{name}", config, in_blocks)


def fit_weights(
    db: SqlBackend,
    targets: str,
    previous_table: str,
    output_table: str,
    config: settings.Config,
    in_blocks: bool,
) -> None:
    """From `_training_matrix`, fit the weights of the items in `targets` into `output_table`.

    `previous_table` supplies the other items' weights for the second hop. With `in_blocks`, the
    work is split to bound its memory.
    """
    identifiers = {"into": output_table}
    db.run_script(f"{weight_systems.SYSTEMS_SCRIPT}:prepare_matrix", targets=targets, **config)
    db.drop_tables("_training_matrix")
    item_count = count_rows(db, "_fit_item_numbers")
    target_count = db.fetch_scalar("SELECT count(*) FROM _fit_item_numbers WHERE is_target")
    if not target_count:
        db.run_script(
            f"{_SOLVER_SCRIPT}:create_empty_weights", identifiers, previous_table=previous_table
        )
        return
    input_tables, output_tables = ("_sampled_matrix", "_fit_items"), ("_first_hop",)
    with db.open_autocommit_connection(input_tables, output_tables) as solver_db:
        weight_systems.assemble_systems(solver_db, target_count, item_count, config, in_blocks)
        block_count = (
            1 + 2 * count_rows(solver_db, "_coefficients") // _BLOCK_CELLS if in_blocks else 1
        )
        blocks = split_range(1, target_count, 1 + target_count // block_count)
        solver_db.run_script(f"{_SOLVER_SCRIPT}:create_first_hop")
        for first, last in show_progress(blocks, "Fitting weights"):
            _solve_block(solver_db, first, last)
        solver_db.drop_tables("_coefficients", "_neighbours")

    if config["second_hop"]:
        db.run_script(f"{_SOLVER_SCRIPT}:start_second_hop", previous_table=previous_table)
        for first, last in show_progress(blocks, "Second hop"):
            db.run_script(f"{_SOLVER_SCRIPT}:add_second_hop", first=first, last=last, **config)
        db.drop_tables("_paths", "_first_hop")
    solved_table = "_both_hops" if config["second_hop"] else "_first_hop"
    db.run_script(
        f"{_SOLVER_SCRIPT}:scale_weights", identifiers, solved_table=solved_table, **config
    )
    db.drop_tables(solved_table, "_fit_item_numbers")


def _solve_block(db: SqlBackend, first: int, last: int) -> None:
    db.run_script(f"{_SOLVER_SCRIPT}:start_block", first=first, last=last)
    for _ in range(_ITERATION_COUNT):
        db.run_script(f"{_SOLVER_SCRIPT}:run_iteration")
    db.run_script(f"{_SOLVER_SCRIPT}:store_block")
    db.drop_tables("_system", "_solution")
