"""One writer at a time: a file lock on a file system, and elsewhere a lease that its holder renews."""

import random
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from dist_kbp.errors import StoreError
from dist_kbp.storage import Folder

LOCK, LEASES = ".lock", ".leases"
RENEWAL_SECONDS, LEASE_SECONDS = 5.0, 30.0


def _busy(folder: Folder) -> StoreError:
    return StoreError(f"Another run is writing {folder.url}. Wait for it to end, or stop it.")


class _Lease:
    """Each contender writes a file of its own, and holds the lease if it then finds no other.

    That needs no conditional write, only listings that show every finished write, as those of S3, GCS and Azure do.
    """

    def __init__(self, url: str) -> None:
        self._folder, self._name = Folder(url), uuid.uuid4().hex

    def renewals(self) -> dict[str, float]:
        times = {}
        for name in self._names():
            with suppress(FileNotFoundError):
                times[name] = self._folder.read_json(f"{LEASES}/{name}")
        return times

    def _names(self) -> list[str]:
        return [name for name in self._folder.children(LEASES) if not name.endswith(".part")]

    def _write(self) -> None:
        self._folder.write_json(f"{LEASES}/{self._name}", time.time())

    def acquire(self) -> None:
        while True:
            self._outwait_others()
            self._write()
            if self._names() == [self._name]:
                return
            self.release()
            time.sleep(random.random())

    def _outwait_others(self) -> None:
        """Another's lease is either renewed, and so in use, or runs out."""
        first: dict[str, float] = {}
        started = time.monotonic()
        while others := self.renewals():
            for name, renewed in others.items():
                if first.setdefault(name, renewed) != renewed:
                    raise _busy(self._folder)
                if max(time.time() - renewed, time.monotonic() - started) > LEASE_SECONDS:
                    self._folder.remove_file(f"{LEASES}/{name}")
            time.sleep(0.5)

    def check(self) -> None:
        if self._names() != [self._name]:
            cause = f"Another run took over {self._folder.url} while this one was paused or cut off from it."
            raise StoreError(f"{cause} Run the command again when that one has ended.")

    def renew_until(self, ended: threading.Event) -> None:
        while not ended.wait(RENEWAL_SECONDS):
            with suppress(StoreError):  # A lost lease stops the run at its next write.
                self.check()
                self._write()

    def release(self) -> None:
        with suppress(StoreError):  # Then it runs out.
            self._folder.remove_file(f"{LEASES}/{self._name}")


@contextmanager
def _leased(folder: Folder) -> Iterator[None]:
    lease, ended = _Lease(folder.url), threading.Event()
    lease.acquire()
    heartbeat = threading.Thread(target=lease.renew_until, args=(ended,), daemon=True)
    heartbeat.start()
    folder.guard = lease.check
    try:
        yield
    finally:
        folder.guard = None
        ended.set()
        heartbeat.join()
        lease.release()


@contextmanager
def locked(folder: Folder) -> Iterator[None]:
    from filelock import FileLock, Timeout

    try:
        # The wait is for `is_locked`, which holds the lock for a moment.
        with FileLock(folder.path(LOCK), timeout=1) if folder.is_local else _leased(folder):
            yield
    except Timeout:
        raise _busy(folder) from None


def is_locked(folder: Folder) -> bool:
    """A killed run's lease counts until it runs out, and so does a lock that this user may not try."""
    from filelock import FileLock

    if not folder.is_local:
        return any(time.time() - renewed < LEASE_SECONDS for renewed in _Lease(folder.url).renewals().values())
    try:
        with FileLock(folder.path(LOCK), timeout=0):
            return False
    except OSError:
        return True
