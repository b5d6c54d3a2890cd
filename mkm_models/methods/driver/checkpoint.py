"""A file from which a tree search goes on: its open subtrees, its incumbent, and where its certificate stands.

A resume never makes the file worse. It holds a saved search for each method and gap, with and without a certificate's
tree. A run replaces only the one of its own sort, and only once it has come as far. So a quick look at a loose gap
costs a long search nothing.
"""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ...clock import Clock
from ...errors import InputError
from ...files import Json, PathLike, Record, check_writable, plain, reading_damage, stored, to_json, write
from ...spelling import option
from .certificate import CertificateWriter, Piece
from .progress import Progress, restored_progress
from .subject import Subject, digest_of
from .trees import Search, T

FORMAT = "checkpoint"
VERSION = 2
SECONDS_BETWEEN_SAVES = 20.0


class SavedTree(NamedTuple):
    """The certificate so far, in the file of pieces beside the checkpoint."""

    kind: str
    size: int  # that the file had
    pieces: list[Piece]


class SavedSearch(NamedTuple):
    method: str
    gap: float
    digest: str | None  # of its task
    is_complete: bool  # as its `Subject` was
    preamble: Record
    progress: Record
    tree: SavedTree | None

    @property
    def sort(self) -> tuple[str, float, bool]:
        return self.method, self.gap, self.tree is not None

    @property
    def merit(self) -> tuple[bool, float, int]:
        """Among those that a run may take, a finished one is best, then one at its own gap, then the furthest."""
        return bool(self.progress["finished"]), self.gap, int(self.progress["work"])

    def as_record(self) -> Record:
        return self._asdict() | {"tree": self.tree and self.tree._asdict()}


def _saved_search(record: Record) -> SavedSearch:
    tree = None
    if record["tree"] is not None:
        pieces = [Piece(tuple(key), int(offset), int(length)) for key, offset, length in record["tree"]["pieces"]]
        tree = SavedTree(str(record["tree"]["kind"]), int(record["tree"]["size"]), pieces)
    restored_progress(record["progress"], lambda answer: answer)  # so that damage shows before any work is done
    return SavedSearch(
        method=str(record["method"]),
        gap=float(record["gap"]),
        digest=record["digest"],
        is_complete=bool(record["is_complete"]),
        preamble=dict(record["preamble"]),
        progress=record["progress"],
        tree=tree,
    )


def _from_version_1(record: Record) -> Record:
    """That version has one search, whose fields stand at the top, and no digest."""
    names = ("proven", "objective", "answer", "nodes", "work", "finished", "passes", "threshold", "allowed", "began_at")
    progress = {name: record[name] for name in names} | {"leaf_bound": record["floor"], "open": record["open"]}
    is_complete = "callable" not in record["parameters"].values()
    return record | {"digest": None, "is_complete": is_complete, "progress": progress, "tree": record["certificate"]}


class Checkpoint:
    """The file for one run. With `needs_tree`, the run writes a certificate, and can go on only from one."""

    def __init__(self, path: PathLike, subject: Subject, gap: float, needs_tree: bool = False) -> None:
        check_writable(path)
        self.path = Path(path)
        self.path_of_pieces = Path(f"{path}.leaves")
        self.subject = subject
        self.gap = gap
        self.needs_tree = needs_tree
        self.failure: str | None = None  # of the last save
        self._since_save = Clock()
        self._searches = self._read() if self.path.exists() else []  # the one that was saved last comes last
        if self.method is not None and needs_tree:
            self._require_tree(self.method)

    def _read(self) -> list[SavedSearch]:
        with stored(self.path, FORMAT, VERSION) as record:
            self._refuse(self.subject.difference(record))
            entries = [_from_version_1(record)] if record["version"] == 1 else record["searches"]
            searches = [_saved_search(entry) for entry in entries]
            tightest = min(search.gap for search in searches)
        if tightest > self.gap:
            self._refuse(f"the looser gap {tightest:g}")
        return searches

    def _refuse(self, difference: str | None) -> None:
        if difference is not None:
            raise InputError(f"{self.path} is a checkpoint of another problem, with {difference}; choose another file")

    @property
    def methods(self) -> list[str]:
        return [search.method for search in self._searches]

    @property
    def method(self) -> str | None:
        """The one that was saved last."""
        return self.methods[-1] if self._searches else None

    def _best(self, method: str) -> SavedSearch | None:
        """Of the saved searches that this run can go on from."""
        fitting = [search for search in self._searches if search.method == method and search.gap <= self.gap]
        if self.needs_tree:
            on_disk = self.path_of_pieces.stat().st_size if self.path_of_pieces.exists() else 0
            fitting = [search for search in fitting if search.tree is not None and search.tree.size <= on_disk]
        return max(fitting, key=lambda search: search.merit, default=None)

    def _require_tree(self, method: str) -> None:
        saved = [search for search in self._searches if search.method == method and search.gap <= self.gap]
        if saved and self._best(method) is None:
            has_tree = any(search.tree for search in saved)
            cause = f"needs all of {self.path_of_pieces}" if has_tree else "was written without one, or outgrew it"
            raise InputError(f"there can be no {option('certificate')}: the checkpoint {self.path} {cause}")

    def preamble(self, method: str) -> Record:
        """The choices that the saved search of this method rests on, if there is one."""
        saved = self._best(method)
        return {} if saved is None else saved.preamble

    def resume(
        self, method: str, search: Search[T], restore: Callable[[Json], T], certificate: CertificateWriter | None
    ) -> Progress[T] | None:
        """What was saved for the search that is about to run. The `certificate` takes up its tree.

        The task must have the saved digest. Another machine rounds a kernel differently, so the digest is waived if
        the data and the parameters determine the task: then both tasks are roundings of one problem.
        """
        self._method = method
        self._digest = digest_of(search.task)
        self._certificate = certificate
        saved = self._best(method)
        if saved is None:
            return None
        if saved.digest != self._digest and not (saved.is_complete and self.subject.is_complete):
            is_known = saved.digest is not None
            self._refuse("other numbers in its rows or its kernel" if is_known else "code that it cannot identify")
        if certificate is not None and saved.tree is not None:
            certificate.go_on(saved.tree.kind, saved.preamble, saved.tree.pieces)
        with reading_damage(self.path):
            return restored_progress(saved.progress, restore)

    def is_due(self) -> bool:
        return self._since_save.elapsed >= SECONDS_BETWEEN_SAVES

    def _tree(self) -> SavedTree | None:
        certificate = self._certificate
        if certificate is None or certificate.failure is not None:
            return None
        return SavedTree(certificate.kind, certificate.secure(), list(certificate.pieces))

    def save(self, search: Search[T], progress: Progress[T]) -> None:
        """Of the search that was last resumed. A full disk must not end it, so the file then stays as it is."""
        try:
            latest = SavedSearch(
                method=self._method,
                gap=self.gap,
                digest=self._digest,
                is_complete=self.subject.is_complete,
                preamble=plain(search.preamble()),
                progress=progress.as_record(search.lasting),
                tree=self._tree(),
            )
            rivals = [other for other in self._searches if other.sort == latest.sort]
            others = [other for other in self._searches if other.sort != latest.sort]
            self._searches = [*others, max(latest, *rivals, key=lambda saved: saved.merit) if rivals else latest]
            record = {"format": f"mkm-{FORMAT}", "version": VERSION, **self.subject.as_record()}
            write(self.path, to_json(record | {"searches": [saved.as_record() for saved in self._searches]}))
            self.failure = None
        except (InputError, OSError) as error:
            self.failure = f"the checkpoint is out of date: {error}"
        self._since_save = Clock()
