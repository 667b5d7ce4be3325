"""Serves a model with llama.cpp for as long as one command runs. scripts/local-model starts this."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from types import FrameType

from weights import Model, fetch

HOST = "127.0.0.1"
LOAD_SECONDS = 300
STOP_SECONDS = 5
ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def free_port() -> int:
    with socket.create_server((HOST, 0)) as listener:
        return int(listener.getsockname()[1])


def is_healthy(port: int) -> bool:
    with suppress(OSError, HTTPException), closing(HTTPConnection(HOST, port, timeout=5)) as connection:
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    return False


def server_options(model: Model, port: int) -> list[str]:
    options = ["--model", str(model.weights), "--alias", model.name, "--host", HOST, "--port", str(port), "--jinja"]
    # The prompt cache is per slot, so with one slot all members reuse the prefix that they share.
    options += ["--parallel", "1", "--ctx-size", str(model.context_tokens)]
    if model.chat_template:
        options += ["--chat-template-file", str(model.chat_template)]
    return [*options, *model.server_options]


@contextmanager
def serving(program: str, model: Model, log: Path) -> Iterator[str]:
    """Yields the server's base URL once the model is loaded."""
    port = free_port()
    with log.open("wb") as output:
        # In a session of its own, the server outlives Ctrl-C until the command has wound down.
        server = subprocess.Popen(
            [program, *server_options(model, port)],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        deadline = time.monotonic() + LOAD_SECONDS
        while not is_healthy(port):
            if server.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"error: llama-server did not start\nhint: its log is {log}")
            time.sleep(0.2)
        yield f"http://{HOST}:{port}/v1"
    finally:
        for number in ENDING_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        server.terminate()
        with suppress(subprocess.TimeoutExpired):
            server.wait(STOP_SECONDS)
        server.kill()
        server.wait()


def run(command: list[str], url: str) -> int:
    """Returns the command's exit status as a shell would report it."""
    child = subprocess.Popen(command, env={**os.environ, "KUMI_LOCAL_URL": url})
    # The terminal sends Ctrl-C to the command itself, and a second one might mean "stop now".
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda number, _frame: child.send_signal(number))
    status = child.wait()
    return status if status >= 0 else 128 - status


def exit_on_signal(number: int, _frame: FrameType | None) -> None:
    sys.exit(128 + number)


def main(program: str, cache: str, *command: str) -> int:
    for number in ENDING_SIGNALS:
        signal.signal(number, exit_on_signal)
    model = fetch(Path(cache))
    with serving(program, model, Path(cache) / "server.log") as url:
        print(f"Serving {model.name} at {url}. On a CPU, a request can take minutes.", file=sys.stderr)
        status = run(list(command), url)
    print("The model server has stopped.", file=sys.stderr)
    if model.caveat:
        print(model.caveat, file=sys.stderr)
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
