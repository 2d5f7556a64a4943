"""Real Postgres and Redis servers on loopback, and fixtures that run a test on each database."""

import glob
import itertools
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.projects import unavailable


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def _program(name, package):
    debian = sorted(glob.glob(f"/usr/lib/postgresql/*/bin/{name}"))
    found = debian[-1] if debian else shutil.which(name)
    return found or unavailable(f"needs {name}: apt-get install {package}")


class _Server:
    """It can be stopped and started again on the same port."""

    def __init__(self, folder):
        self.folder, self.port, self.process = folder, free_port(), None

    def _launch(self, command, **options):
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                list(map(str, command)), stdout=log, stderr=log, cwd=self.folder, **options
            )
        deadline = time.monotonic() + 60
        while not self._answers():
            alive = self.process.poll() is None and time.monotonic() < deadline
            assert alive, (self.folder / "log").read_text()
            time.sleep(0.02)

    def stop(self):
        if self.process and self.process.poll() is None:
            self.process.send_signal(signal.SIGCONT)
            self.process.send_signal(self.crash_signal)
            self.process.wait(30)

    @contextmanager
    def away(self):
        self.stop()
        try:
            yield
        finally:
            self.start()


class Postgres(_Server):
    crash_signal = signal.SIGQUIT  # no checkpoint: the next start recovers from the log

    def __init__(self, folder, durable=False):
        super().__init__(folder)
        self._durable, self._numbers = durable, itertools.count()
        self._as = {"user": "nobody"} if os.geteuid() == 0 else {}  # It refuses to run as root.
        if self._as:
            shutil.chown(folder, "nobody")
        options = ["-U", "reach", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"]
        command = [_program("initdb", "postgresql"), "-D", "data", *options]
        subprocess.run(command, check=True, capture_output=True, cwd=folder, **self._as)

    def start(self):
        command = [_program("postgres", "postgresql"), "-D", "data", "-p", self.port]
        command += ["-h", "127.0.0.1", "-k", "", "-N", 200, *([] if self._durable else ["-F"])]
        self._launch(command, **self._as)

    def url_of(self, database):
        return f"postgresql://reach@127.0.0.1:{self.port}/{database}"

    def execute(self, sql, url=None):
        import psycopg

        with psycopg.connect(url or self.url_of("postgres"), autocommit=True) as connection:
            cursor = connection.execute(sql)
            return cursor.fetchall() if cursor.description else None

    def _answers(self):
        import psycopg

        try:
            return self.execute("SELECT 1")
        except psycopg.OperationalError:
            return False

    def new_database(self):
        name = f"reach_{next(self._numbers)}"
        self.execute(f"CREATE DATABASE {name}")
        return self.url_of(name)


class Redis(_Server):
    crash_signal = signal.SIGKILL

    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}"

    def start(self):
        program = _program("redis-server", "redis-server")
        self._launch([program, "--bind", "127.0.0.1", "--port", self.port, "--save", ""])

    def _answers(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


@contextmanager
def running(kind, **options):
    # Not under pytest's folder, which the user that runs Postgres may not enter.
    with tempfile.TemporaryDirectory(prefix="reach-") as folder:
        server = kind(Path(folder), **options)
        try:
            server.start()
            yield server
        finally:
            server.stop()


@pytest.fixture(scope="session")
def postgres():
    with running(Postgres) as server:
        yield server


@pytest.fixture
def postgres_url(postgres):
    """An empty database."""
    url = postgres.new_database()
    yield url
    postgres.execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")


@pytest.fixture
def redis():
    with running(Redis) as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def state(request):
    """The `state:` section of reach.yaml, once for each database."""
    return {"url": request.getfixturevalue("postgres_url")} if request.param == "postgres" else {}


@pytest.fixture
async def open_store(state, tmp_path):
    """Opens the same store as often as it is awaited, as several processes would."""
    from reach_cli.store.postgres import PostgresStore
    from reach_cli.store.sqlite import SqliteStore

    opened = []

    async def open_one():
        url = state.get("url")
        opened.append(await PostgresStore.open(url) if url else SqliteStore(tmp_path / "state.db"))
        return opened[-1]

    yield open_one
    for store in opened:
        await store.close()


@pytest.fixture
async def store(open_store):
    """An empty store, once on each database."""
    return await open_store()
