"""Immutable releases, and the one pointer that says which of them readers get.

A release is a folder laid out like a run's training output. It is written whole before the
pointer names it, and never changed after, so a reader cannot see half of one.
"""

from dataclasses import asdict, dataclass, field, replace
from typing import Self

from w2v_core.errors import DamagedError, UserError
from w2v_core.store.files import Store

POINTER, FOLDER = "current.json", "releases"
NOTES = "release.json"  # the last file that a release gets


@dataclass(frozen=True)
class Pointer:
    history: list[str] = field(default_factory=list)  # release names; the last is current
    published: int = 0  # how many ever were, so that no name is used twice
    last_key: str = ""  # what the newest was made from, even if it has been rolled back

    @classmethod
    def load(cls, store: Store) -> Self:
        remedy = "one with `w2v rollback DIR --to NAME`."
        whole = f"The releases are whole, in {store.url}/{FOLDER}."
        try:
            body = store.read_json(POINTER)
        except DamagedError as error:
            raise UserError(f"{error} {whole} Delete it, and choose {remedy}") from error
        # Taken for a new folder, this one would have its releases overwritten and removed.
        if body is None and any(name.endswith(f"/{NOTES}") for name in store.sizes(FOLDER)):
            body = store.read_json(POINTER)  # the first release may have come just now
            if body is None:
                raise UserError(f"{store.url}/{POINTER} is missing. {whole} Choose {remedy}")
        return cls(**body or {})

    @property
    def current(self) -> str | None:
        return self.history[-1] if self.history else None

    @property
    def next_name(self) -> str:
        return f"{self.published + 1:06}"

    def save(self, store: Store) -> None:
        store.write_json(POINTER, asdict(self), durable=True)


def release(store: Store, name: str) -> Store:
    store.path(name)  # refuses a name that leads out of the folder
    return store / f"{FOLDER}/{name}"


def current_output(store: Store) -> Store:
    """Where a folder's trained tables and model are: in its current release, if it has one."""
    name = Pointer.load(store).current
    return release(store, name) if name else store


def require_no_releases(store: Store) -> None:
    if Pointer.load(store).current:
        raise UserError(
            f"{store.url} publishes releases, which this command would bypass. Use `w2v update`, "
            "with --full to train from scratch, or `w2v export --to FILE`."
        )


def stored_names(store: Store) -> list[str]:
    """Every release that is on disk, published or not, the oldest first."""
    return sorted(filter(str.isdigit, {name.split("/")[1] for name in store.sizes(FOLDER)}))


def begin_releases(store: Store) -> None:
    """Writes the pointer ahead of the first release, so that one without it means a loss."""
    if not Pointer.load(store).current:
        Pointer().save(store)


def publish(store: Store, key: str, keep: int) -> None:
    """Makes the next release current, then removes all but the last `keep`."""
    before = Pointer.load(store)
    pointer = Pointer([*before.history, before.next_name][-keep:], before.published + 1, key)
    release(store, before.next_name).sync()
    pointer.save(store)
    for name in set(stored_names(store)) - set(pointer.history):
        store.fs.rm(store.path(f"{FOLDER}/{name}"), recursive=True)


def rolled_back(store: Store, name: str | None) -> Pointer:
    """The pointer to the release `name`, or to the one before the current one."""
    is_lost = name and not store.fs.exists(store.path(POINTER))
    pointer, stored = Pointer() if is_lost else Pointer.load(store), stored_names(store)
    if name is None:
        if len(pointer.history) < 2:
            raise UserError(f"{store.url} has no earlier release. `w2v update` makes releases.")
        return replace(pointer, history=pointer.history[:-1])
    if name not in stored:
        raise UserError(f"{store.url} has no release {name}. Choose from: {', '.join(stored)}.")
    history = [earlier for earlier in pointer.history or stored if earlier < name]
    return replace(
        pointer, history=[*history, name], published=max(pointer.published, int(stored[-1]))
    )
