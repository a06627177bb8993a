"""A connection to a user's database, on which every call has a time-out."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import Self

import sqlalchemy as sa

from data_contracts.errors import DataError, UnavailableError
from data_contracts.sources.secrets import cause_of, secrets_in

EXTRAS = {"psycopg": "plantwatch[postgres]", "pyodbc": "plantwatch[odbc]"}


class Database:
    """A SQLite file's path counts from `root`. With `read_only`, nothing is ever committed."""

    def __init__(self, url: str, root: Path, timeout_s: float, read_only: bool) -> None:
        self._secrets, self._timeout_s = [url, *secrets_in(url)], timeout_s
        self._read_only, self._hangs = read_only, False
        try:
            self._engine = sa.create_engine(self._located(url, root), poolclass=sa.NullPool)
        except ImportError as error:
            wanted = EXTRAS.get(error.name or "", error.name)
            raise DataError(f'its driver is missing: pip install "{wanted}"') from None
        except sa.exc.NoSuchModuleError as error:
            raise DataError(f"SQLAlchemy does not know this database ({error})") from None
        except DataError:
            raise
        except sa.exc.ArgumentError, ValueError:
            raise DataError("its address must look like postgresql://user@host/name") from None
        self.dialect = self._engine.dialect.name

    def _located(self, url: str, root: Path) -> sa.URL:
        parsed = sa.make_url(url)
        if parsed.get_backend_name() != "sqlite" or "uri" in parsed.query:
            return parsed
        path = root / (parsed.database or "")
        if self._read_only and not path.is_file():  # or SQLite would make an empty one
            raise UnavailableError(f"there is no file {path}")
        return parsed.set(database=str(path))

    def __enter__(self) -> Self:
        self.connection = self.call(self._engine.connect)
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(DataError):
            self.call(self.connection.close)

    def set_up(self, zone: str = "UTC") -> None:
        """Has the server itself refuse writes and end slow queries, where it can."""
        if self.dialect == "sqlite":
            self.execute(sa.text(f"PRAGMA query_only = {int(self._read_only)}"))
        elif self.dialect == "postgresql":
            settings = {
                "TimeZone": zone,
                "statement_timeout": f"{1000 * self._timeout_s + 1000:.0f}",
                "default_transaction_read_only": str(self._read_only),
            }
            for name, value in settings.items():
                self.execute(sa.select(sa.func.set_config(name, value, False)))
            self.call(self.connection.commit)

    def execute(self, statement: sa.Executable, rows: object = None) -> sa.CursorResult:
        return self.call(lambda: self.connection.execute(statement, rows))  # type: ignore[call-overload]

    def call[T](self, work: Callable[[], T]) -> T:
        """In a thread that can be left behind, as drivers have no time-out in common."""
        if self._hangs:
            raise UnavailableError("it has not answered the last question")
        outcome = Future[T]()

        def attempt() -> None:
            try:
                outcome.set_result(work())
            except Exception as error:
                cause = cause_of(getattr(error, "orig", None) or error, self._secrets)
                outcome.set_exception(UnavailableError(cause))
            if self._hangs:
                with suppress(Exception):
                    self.connection.invalidate()

        threading.Thread(target=attempt, daemon=True).start()
        try:
            return outcome.result(self._timeout_s)
        except TimeoutError:
            self._hangs = True
            if self.dialect == "sqlite" and hasattr(self, "connection"):
                self.connection.connection.driver_connection.interrupt()  # type: ignore[union-attr]
            raise UnavailableError(f"it did not answer within {self._timeout_s:g} s") from None
