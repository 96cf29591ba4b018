"""The output folder: whose it is, and what it was last run with."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

from w2v_core.config import Settings, as_flags, names_of
from w2v_core.errors import DamagedError, UserError
from w2v_core.store.files import Store
from w2v_core.system.urls import public, public_values

log = logging.getLogger(__name__)

MARKER = "w2v.json"
FILE_SETTINGS = "manifests/reading.json"  # how each input file was read
_REPEAT = "repeat `w2v run` or `w2v update` with all its flags; finished stages are kept."


def last_run(store: Store) -> dict[str, Any]:
    """What the folder remembers, all of it empty in a new one.

    `reading` has the settings of the read stage by input, `benchmarks` gate its updates, and `data`
    names the files that hold what a Python program handed over.
    """
    try:
        last = store.read_json(MARKER) or {"inputs": [], "settings": {}}
    except DamagedError as error:
        raise UserError(f"{error} It holds the settings. Delete it, and {_REPEAT}") from error
    # Where nothing is stored by input, all of them were read alike.
    read = {name: value for name, value in last["settings"].items() if name in names_of("read")}
    reading = dict.fromkeys(map(public, last["inputs"]), read) if read else {}
    return {"reading": reading, "benchmarks": [], "data": []} | last


def settings_for(store: Store, chosen: Mapping[str, Any]) -> Settings:
    return Settings.of(chosen, last_run(store)["settings"])


def announced_settings(store: Store, chosen: Mapping[str, Any]) -> Settings:
    announce(last_run(store)["settings"], chosen)
    return settings_for(store, chosen)


def announce(
    remembered: Mapping[str, Any], chosen: Mapping[str, Any], inputs: Sequence[str] = ()
) -> None:
    """Prints what a command takes from the folder, and not from its command line."""
    if inputs:
        log.info("remembered: input %s", " ".join(map(public, inputs)))
    if kept := {k: v for k, v in remembered.items() if k not in chosen and v != ""}:
        log.info("remembered: %s (undo with --reset NAME)", as_flags(public_values(kept)))


def remember(store: Store, settings: Settings, **others: Any) -> None:
    """`others` replace more of what `last_run` gives."""
    write_marker(store, last_run(store) | {"settings": settings.to_remember()} | others)


def write_marker(store: Store, run: dict[str, Any]) -> None:
    without_secrets = {
        "inputs": list(map(public, run["inputs"])),
        "settings": public_values(run["settings"]),
        "benchmarks": [[kind, public(url)] for kind, url in run["benchmarks"]],
    }
    store.write_json(MARKER, run | without_secrets, durable=True)


def is_run_folder(store: Store) -> bool:
    return any(store.fs.exists(store.path(name)) for name in (MARKER, "manifests/ids.json"))


def require_run_folder(store: Store) -> None:
    if not is_run_folder(store):
        raise UserError(f"{store.url} is not a w2v folder. Make one with `w2v run INPUT -o DIR`.")


def require_settings(store: Store) -> None:
    """Where they are lost, defaults would quietly take their place."""
    require_run_folder(store)
    if not store.fs.exists(store.path(MARKER)):
        raise UserError(f"{store.url}/{MARKER} is missing. It held the settings, so {_REPEAT}")


def require_ours_or_empty(store: Store, given_as: str = "-o") -> None:
    if store.url.startswith(("ftp://", "http://", "https://")):
        raise UserError(
            f"{store.url} cannot be locked, so it can only be read. Give {given_as} a folder on a "
            "disk or an object store."
        )
    if not is_run_folder(store):
        if store.fs.isfile(store.root):
            raise UserError(f"{store.url} is a file. Give {given_as} a new or empty folder.")
        names = (name for name in store.sizes() if not name.startswith((MARKER, ".")))
        if foreign := next(names, None):
            raise UserError(
                f"{store.url} holds files that w2v did not write, such as {foreign}. "
                f"Give {given_as} a new or empty folder."
            )
