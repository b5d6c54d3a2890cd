"""The terms under which a search runs, and the one way to run it."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from ...clock import Clock
from ...files import Json, PathLike, Record
from .certificate import CertificateWriter
from .checkpoint import Checkpoint
from .cluster import Cluster, connect
from .loop import Driver, Watch, ignore
from .remote_workers import RemoteWorkers
from .subject import Subject
from .trees import Search, T
from .workers import Threads, Workers


@dataclass(frozen=True)
class Terms:
    """Where a search runs, and what it leaves behind. The default is one thread and no file.

    Attributes:
        threads: How many explore the tree, unless there is a cluster.
        cluster: The Dask cluster that explores it.
        checkpoint: The file that the search saves itself to, and goes on from.
        certificate: What collects the tree of its proof.
        watch: Called with the incumbent's value, the bound and the number of nodes, whenever they may have changed.
    """

    threads: int = 1
    cluster: Cluster | None = None
    checkpoint: Checkpoint | None = None
    certificate: CertificateWriter | None = None
    watch: Watch = ignore

    @property
    def needs_driver(self) -> bool:
        """Whether they ask for something that only a method of our own can give."""
        return any(term is not None for term in (self.cluster, self.checkpoint, self.certificate))

    def alone(self) -> "Terms":
        """For a short search on the side, which needs no cluster and must not touch the files."""
        return Terms(self.threads, watch=self.watch)

    def without_cluster(self) -> "Terms":
        return replace(self, cluster=None)

    def saved_preamble(self, method: str) -> Record:
        """The choices that this method's saved search rests on. A search that is to go on from it must make them."""
        return {} if self.checkpoint is None else self.checkpoint.preamble(method)

    @property
    def warnings(self) -> list[str]:
        """What went wrong with the cluster or the checkpoint. Neither costs the answer."""
        return [term.failure for term in (self.cluster, self.checkpoint) if term is not None and term.failure]


@contextlib.contextmanager
def open_terms(
    subject: Subject,
    gap: float,
    *,
    threads: int | None = None,
    scheduler: str | None = None,
    checkpoint: PathLike | None = None,
    certificate: PathLike | None = None,
    clock: Clock | None = None,
) -> Iterator[Terms]:
    """Open the files and the cluster for one run at the user's `gap`. The `clock` cuts a wait for workers short."""
    with contextlib.ExitStack() as stack:
        terms = Terms(threads or 1)
        if checkpoint is not None:
            terms = replace(terms, checkpoint=Checkpoint(checkpoint, subject, gap, certificate is not None))
        if certificate is not None:
            lasting = None if terms.checkpoint is None else terms.checkpoint.path_of_pieces
            writer = CertificateWriter(certificate, subject, gap, lasting)
            terms = replace(terms, certificate=stack.enter_context(contextlib.closing(writer)))
        if scheduler is not None:
            cluster = Cluster(stack.enter_context(connect(scheduler)))
            cluster.wait_for_worker(clock or Clock())
            terms = replace(terms, cluster=cluster)
        yield terms


def _workers(search: Search[T], terms: Terms) -> Workers[T]:
    logs_nodes = terms.certificate is not None
    if terms.cluster is not None:
        return RemoteWorkers(search, logs_nodes, terms.cluster)
    if terms.threads > 1:
        return Threads(search, logs_nodes, terms.threads)
    return Workers(search, logs_nodes)


@contextlib.contextmanager
def drive(
    search: Search[T], gap: float, terms: Terms, method: str = "search", restore: Callable[[Json], T] | None = None
) -> Iterator[Driver[T]]:
    """The driver of a search under these terms. On the way out it writes the checkpoint and frees the workers.

    Args:
        search: The tree.
        gap: The part of the user's gap that the search may use.
        terms: From `open_terms`.
        method: The name under which a checkpoint keeps the search.
        restore: It makes an answer from its saved form. By default an answer is an array.
    """
    if terms.certificate is not None:
        terms.certificate.identify(search.task)
    saved = None
    if terms.checkpoint is not None:
        saved = terms.checkpoint.resume(method, search, restore or np.array, terms.certificate)  # type: ignore[arg-type]
    driver = Driver(search, gap, terms.watch, terms.certificate, _workers(search, terms), terms.checkpoint, saved)
    with contextlib.closing(driver):
        yield driver
