"""Assembles each item's ridge regression from the Gram matrix G, one tile at a time.

G(i,k) is the dot product of the columns of items i and k in the user-by-item training matrix. It
can be dozens of times as large as the ratings, so it is not materialised whole. One pass finds each
item's neighbours, and a second the cells between them, from cached or recomputed tiles.
"""

from collections.abc import Sequence
from typing import NamedTuple

from recsql.messages import show_progress
from recsql.registry import settings
from recsql.storage.backend import Range, SqlBackend, count_rows, split_range

SYSTEMS_SCRIPT = "models/item_weights/fit/systems"
# Each band of G's rows rereads the ratings, so their count is capped. Splitting a band into tiles
# costs little, and bounds an aggregate that DuckDB cannot always spill.
_MIN_BAND_ITEMS, _MIN_BANDS, _MAX_BANDS = 128, 12, 64
_BAND_CELLS, _TILE_CELLS, _MAX_CACHED_CELLS = 1_000_000, 24_000_000, 25_000_000
_BLOCK_NEIGHBOURS = 1_000_000


class Tile(NamedTuple):
    """The rows `first` to `last` of G, and its columns `first_column` to `last_column`."""

    first: int
    last: int
    first_column: int
    last_column: int


def assemble_systems(
    db: SqlBackend, target_count: int, item_count: int, config: settings.Config, in_blocks: bool
) -> None:
    """From `_sampled_matrix`, fill `_neighbours` and `_coefficients` for the target items.

    The targets are the items numbered 1 to `target_count`.
    """
    height, width = _choose_tile_size(db, item_count) if in_blocks else (item_count, item_count)
    target_tiles = _split_bands(split_range(1, target_count, height), item_count, width)
    other_bands = split_range(target_count + 1, item_count, 8 * height)
    other_tiles = _split_bands(other_bands, item_count, width)
    cached_tables = _find_neighbours(db, target_tiles, config, in_blocks)
    if other_tiles:
        db.run_script(f"{SYSTEMS_SCRIPT}:keep_neighbour_columns")
    for tile in show_progress([*target_tiles, *other_tiles], "Assembling systems"):
        db.run_script(f"{SYSTEMS_SCRIPT}:find_required_cells", **tile._asdict())
        gram = cached_tables.get(tile) or _compute_gram_tile(db, tile, is_full=False)
        db.run_script(f"{SYSTEMS_SCRIPT}:add_coefficients", gram=gram)
        db.drop_tables(gram, "_row_neighbours", "_column_neighbours")
    db.drop_tables("_sampled_matrix", "_fit_items")


def _choose_tile_size(db: SqlBackend, item_count: int) -> tuple[int, int]:
    """Return the height and the width of a tile."""
    product_count = db.fetch_scalar(
        "SELECT sum(n * n) FROM (SELECT count(*) n FROM _sampled_matrix GROUP BY user_number)"
    )
    max_cells = int(min(product_count or 0, item_count * item_count))
    band_count = min(max(max_cells // 2 // _BAND_CELLS, _MIN_BANDS), _MAX_BANDS)
    tiles_per_band = 1 + max_cells // band_count // _TILE_CELLS
    return max(_MIN_BAND_ITEMS, item_count // band_count + 1), item_count // tiles_per_band + 1


def _split_bands(bands: Sequence[Range], item_count: int, width: int) -> list[Tile]:
    """Split each band of rows into tiles, starting at the diagonal, since G is symmetric."""
    return [
        Tile(*band, *columns)
        for band in bands
        for columns in split_range(band[0], item_count, width)
    ]


def _find_neighbours(
    db: SqlBackend, tiles: Sequence[Tile], config: settings.Config, in_blocks: bool
) -> dict[Tile, str]:
    """Fill `_neighbours`, and return the table of each tile that was cached."""
    cached_tables, cell_count = {}, 0
    target_count, max_neighbours = tiles[-1].last, config["ridge_neighbours"]
    block_size = _BLOCK_NEIGHBOURS // max_neighbours if in_blocks else target_count
    blocks = split_range(1, target_count, block_size)
    max_candidates = 2 * max_neighbours * target_count
    db.run_script(f"{SYSTEMS_SCRIPT}:clear_top_neighbours")
    db.run_script(f"{SYSTEMS_SCRIPT}:reset_candidates", **config)
    for tile in show_progress(tiles, "Finding neighbours"):
        gram = _compute_gram_tile(db, tile, is_full=True)
        db.run_script(f"{SYSTEMS_SCRIPT}:add_candidates", gram=gram)
        cell_count += count_rows(db, gram)
        if cell_count <= _MAX_CACHED_CELLS or not in_blocks:
            cached_tables[tile] = gram
        else:
            db.drop_tables(gram)
        if tile != tiles[-1] and count_rows(db, "_neighbour_candidates") > max_candidates:
            _select_top_neighbours(db, blocks, config)
            db.run_script(f"{SYSTEMS_SCRIPT}:reset_candidates", **config)
    _select_top_neighbours(db, blocks, config)
    db.run_script(f"{SYSTEMS_SCRIPT}:number_neighbours")
    db.drop_tables("_neighbour_candidates", "_top_neighbours", "_thresholds")
    return cached_tables


def _select_top_neighbours(
    db: SqlBackend, blocks: Sequence[Range], config: settings.Config
) -> None:
    db.run_script(f"{SYSTEMS_SCRIPT}:clear_top_neighbours")
    for first, last in blocks:
        db.run_script(f"{SYSTEMS_SCRIPT}:add_top_neighbours", first=first, last=last, **config)


def _compute_gram_tile(db: SqlBackend, tile: Tile, is_full: bool) -> str:
    """Return a new table with the cells of `tile`: all if `is_full`, else the required ones."""
    table = f"_gram_{tile.first}_{tile.first_column}"
    db.run_script(
        f"{SYSTEMS_SCRIPT}:compute_gram_tile", {"into": table}, **tile._asdict(), is_full=is_full
    )
    return table
