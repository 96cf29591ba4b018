"""Which columns of a program's data are read, and so have to be stored in the folder."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from pipelines.api.tables import COLUMN, is_column
from pipelines.workflows.stored_data import data_url
from w2v_core.errors import UserError
from w2v_core.store.files import Store
from w2v_core.store.run_folder import last_run
from w2v_core.system.urls import public

# The setting that marks each kind of corpus, and all that name one of its columns.
_KINDS = {
    "item_field": ("user_field", "item_field", "time_field"),
    "source_field": ("source_field", "target_field"),
    "text_field": ("text_field",),
}


def select_columns(
    table: pa.Table, store: Store, chosen: Mapping[str, Any]
) -> tuple[pa.Table, dict[str, Any]]:
    """The columns to store, and `chosen` with the settings that read them.

    Leaving the others out keeps them out of the folder, and a change to them from counting as new.
    """
    named = [kind for kind in _KINDS if chosen.get(kind)]
    # All data is stored in one place, so what the folder remembers may be of another kind.
    forgotten = dict.fromkeys(_KINDS)
    if is_column(table):
        if named:
            raise UserError(
                f"{named[0]} names a column, but the data is a single column or a list. Give a "
                "table, or leave that out."
            )
        return table, {**chosen, **forgotten, "text_field": COLUMN}
    chosen = {**(forgotten if named else {}), **chosen}
    remembered = last_run(store)["reading"].get(public(data_url(store)), {})
    fields = {name: str(value) for name, value in (remembered | chosen).items() if value}
    kind = next((kind for kind in _KINDS if kind in fields), "text_field")
    names = {name for setting in _KINDS[kind] for name in fields.get(setting, "").split(",")}
    # Otherwise the reader has to find them: by position, by a dotted path, or from their values.
    is_exact = names <= {*table.column_names}
    return table.select(sorted(names)) if is_exact else table, chosen
