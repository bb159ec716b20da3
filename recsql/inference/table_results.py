"""Large results, which are read lazily from the temporary tables that the batches filled."""

from recsql.definitions import sql_loader
from recsql.results import TableRows
from recsql.storage import temp_directories
from recsql.storage.database import Database


def create_table_rows(db: Database, script: str, **identifiers: str) -> TableRows:
    return TableRows(
        db.connection,
        sql_loader.render_sql(script, **identifiers),
        temp_directories.create_for_file(db.file),
    )
