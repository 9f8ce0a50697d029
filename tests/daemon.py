"""Starting the real `facewire` command, and a real daemon on free ports. The benchmarks use this too."""

import os
import random
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgpack
import zmq

ROOT = Path(__file__).resolve().parents[1]
FACEWIRE = [sys.executable, "-m", "tracker"]
PATIENCE_S = 120  # covers a cold compile on a loaded machine

Map = dict[str, Any]
Changes = Mapping[str, object] | None  # to the environment

# For a process that is to be interrupted alone. Windows sends Ctrl-C to all that share a console.
if sys.platform == "win32":
    OWN_GROUP: Map = {"creationflags": subprocess.CREATE_NO_WINDOW}
else:
    OWN_GROUP: Map = {"process_group": 0}
_PRESS_CTRL_C = """
import ctypes, sys
system = ctypes.windll.kernel32
system.FreeConsole()
assert system.AttachConsole(int(sys.argv[1]))
system.SetConsoleCtrlHandler(None, True)
assert system.GenerateConsoleCtrlEvent(0, 0)
"""


def ask_to_end(process: subprocess.Popen, number: int) -> None:
    """Send a signal to a process in its `OWN_GROUP`. SIGINT, and on Windows every signal, is a press of Ctrl-C."""
    if sys.platform == "win32":
        subprocess.run([sys.executable, "-Sc", _PRESS_CTRL_C, str(process.pid)], capture_output=True, check=True)
    elif number == signal.SIGINT:
        os.killpg(process.pid, number)
    else:
        process.send_signal(number)


def free_port(kind: int = socket.SOCK_STREAM) -> int:
    """Return a free port whose successor is free too, from below the range that the system hands out by itself."""
    while True:
        port = random.SystemRandom().randrange(12000, 32000)
        with suppress(OSError), socket.socket(type=kind) as one, socket.socket(type=kind) as other:
            one.bind(("127.0.0.1", port))
            other.bind(("127.0.0.1", port + 1))
            return port


def wait_for(condition: Callable[[], Any], timeout_s: float = PATIENCE_S) -> Any:
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {condition}"
        time.sleep(0.02)
    return value


def state_in(folder: object) -> dict[str, str]:
    """Return the variables that keep profiles and tokens in `folder`, and so away from the user's own."""
    if sys.platform != "win32":
        return {"XDG_STATE_HOME": str(folder)}
    kernels = os.environ.get("NUMBA_CACHE_DIR", tempfile.gettempdir())  # the cache would move along, and be empty
    return {"WIN_PD_OVERRIDE_LOCAL_APPDATA": str(folder), "NUMBA_CACHE_DIR": kernels}


def environment(changes: Changes = None) -> dict[str, str]:
    inherited = {key: value for key, value in os.environ.items() if not key.startswith(("NOTIFY_", "WATCHDOG_"))}
    return inherited | {key: str(value) for key, value in (changes or {}).items()}


def facewire(*arguments: object, env: Changes = None, cwd: Path | None = None) -> subprocess.CompletedProcess[str]:
    """Run a command to its end, and return the `CompletedProcess` with its output as text."""
    command = [*FACEWIRE, *map(str, arguments)]
    options: dict[str, Any] = {"capture_output": True, "encoding": "utf-8", "errors": "replace", "timeout": PATIENCE_S}
    return subprocess.run(command, env=environment(env), cwd=cwd, check=False, **options)


class Daemon:
    """`with Daemon("demo", "--mirror") as daemon:` runs `facewire run` with a subscriber attached.

    Profiles go to a folder of its own, unless `env` names one with `state_in`.
    """

    def __init__(
        self, *arguments: object, env: Changes = None, port: int = 0, program: Sequence[str] = FACEWIRE
    ) -> None:
        port = port or free_port()
        self.endpoint, self.control_endpoint = f"tcp://127.0.0.1:{port}", f"tcp://127.0.0.1:{port + 1}"
        self._folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)  # Windows keeps an open log
        self._log = Path(self._folder.name, "log")
        self._context = zmq.Context()
        self._subscriber = self._context.socket(zmq.SUB)
        self._subscriber.rcvhwm, self._subscriber.reconnect_ivl = 0, 10
        self._subscriber.subscribe(b"")
        self._subscriber.connect(self.endpoint)
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [*program, "run", "--publish", self.endpoint, *map(str, arguments)],
                env=environment({**state_in(self._folder.name), **(env or {})}),
                stdout=log,
                stderr=log,
                **OWN_GROUP,
            )

    def __enter__(self) -> Daemon:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()  # the compiler, on a first run, ends with it
        self.process.wait()
        self._context.destroy(linger=0)
        self._folder.cleanup()

    @property
    def log(self) -> str:
        """Everything that the daemon has printed."""
        return self._log.read_text("utf-8", "replace")

    def messages(self) -> Iterator[Map]:
        """Yield every message since the last one read, until the daemon ends."""
        deadline = time.monotonic() + PATIENCE_S
        while True:
            assert time.monotonic() < deadline, f"gave up waiting; the daemon said:\n{self.log}"
            ended = self.process.poll() is not None
            if self._subscriber.poll(100):
                yield msgpack.unpackb(self._subscriber.recv())
            elif ended:
                return

    def receive(self, wanted: Callable[[Map], object] = bool) -> Map:
        """Return the next message for which `wanted` holds."""
        message = next(filter(wanted, self.messages()), None)
        assert message, f"the daemon ended with status {self.process.returncode}:\n{self.log}"
        return message

    def wait_for_state(self, state: str) -> Map:
        return self.receive(lambda message: message["state"] == state)

    def ask(self, *frames: bytes) -> Map:
        """Send raw frames to the control socket, and return the reply."""
        with self._context.socket(zmq.REQ) as client:
            client.linger, client.rcvtimeo = 0, PATIENCE_S * 1000
            client.connect(self.control_endpoint)
            client.send_multipart(frames)
            return msgpack.unpackb(client.recv())

    def command(self, command: str, **fields: object) -> Map:
        return self.ask(msgpack.packb({"command": command, **fields}))

    def set(self, **settings: object) -> Map:
        """Change settings, which must be taken, and return the status."""
        reply = self.command("set", settings=settings)
        assert "error" not in reply, reply
        return reply

    def catch_up(self) -> None:
        """Drop the messages that have come so far."""
        while self._subscriber.poll(0):
            self._subscriber.recv()

    def stop(self, number: int = signal.SIGTERM) -> int:
        """Return the exit status."""
        ask_to_end(self.process, number)
        return self.process.wait(PATIENCE_S)
