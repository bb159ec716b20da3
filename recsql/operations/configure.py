"""Lists and changes the settings."""

from recsql.errors import validate_choice
from recsql.lifecycle import rebuild
from recsql.operations import feedback_type
from recsql.registry import settings
from recsql.results import Rows
from recsql.storage.database import Database


def change_setting(db: Database, name: str, value: object) -> None:
    with db.begin_write_transaction():
        if name == "feedback":
            feedback_type.change_feedback_type(db, settings.parse_setting(name, value))
        settings.store_setting(db, name, value)
        if name not in settings.LIMITS:
            rebuild.apply_settings(db)
    if name in settings.LIMITS:
        settings.apply_limit(db, name, settings.parse_setting(name, value))


def list_settings(db: Database, name: str | None) -> Rows:
    names = (
        settings.SETTINGS if name is None else [validate_choice("setting", name, settings.SETTINGS)]
    )
    raw_settings = settings.read_raw_settings(db)
    rows = [(name, raw_settings[name], settings.SETTINGS[name].description) for name in names]
    return Rows(["name", "value", "meaning"], rows)
