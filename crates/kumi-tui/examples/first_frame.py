#!/usr/bin/env python3
"""Measures a built `kumi` on a pseudo-terminal: exec to first frame, key to echo, and idle CPU.

Usage: first_frame.py PATH_TO_KUMI. It needs Linux, and makes no model request.
"""

import fcntl
import os
import pty
import socket
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import time
from pathlib import Path

RUNS = 20
IDLE_SECONDS = 10
FRAME_END = b"\x1b[?2026l"


def read_frame(terminal: int, showing: bytes = b"") -> None:
    seen = b""
    while showing not in seen or not seen.endswith(FRAME_END):
        seen += os.read(terminal, 1 << 16)


def cpu_nanoseconds(pid: int | str) -> int:
    """Of the process and its descendants."""
    total = 0
    for thread in Path(f"/proc/{pid}/task").iterdir():
        total += int((thread / "schedstat").read_text().split()[0])
        total += sum(map(cpu_nanoseconds, (thread / "children").read_text().split()))
    return total


def measure(kumi: Path, folder: str, url: str, idle: bool) -> tuple[float, float]:
    terminal, device = pty.openpty()
    fcntl.ioctl(device, termios.TIOCSWINSZ, struct.pack("HHHH", 50, 200, 0, 0))
    env = {"PATH": os.environ["PATH"], "HOME": folder, "ANTHROPIC_API_KEY": "unused", "ANTHROPIC_BASE_URL": url}
    began = time.perf_counter()
    ui = subprocess.Popen(
        [kumi], cwd=folder, env=env, start_new_session=True, stdin=device, stdout=device, stderr=device
    )
    read_frame(terminal)
    first_frame = time.perf_counter() - began
    read_frame(terminal, b"idle")

    began = time.perf_counter()
    os.write(terminal, b"Z")
    read_frame(terminal, b"Z")
    echo = time.perf_counter() - began

    if idle:
        time.sleep(11)  # Until the spare threads of start-up have ended.
        before = cpu_nanoseconds(ui.pid)
        time.sleep(IDLE_SECONDS)
        print(f"idle: {(cpu_nanoseconds(ui.pid) - before) / 1e6:.2f} ms of CPU in {IDLE_SECONDS} s, UI and host")
    os.write(terminal, b"\x03\x03")
    ui.wait()
    os.close(terminal)
    os.close(device)
    return first_frame, echo


def main() -> None:
    with socket.create_server(("127.0.0.1", 0)) as model, tempfile.TemporaryDirectory() as folder:
        kumi, url = Path(sys.argv[1]).resolve(), f"http://127.0.0.1:{model.getsockname()[1]}"
        runs = [measure(kumi, folder, url, idle=run == 0) for run in range(RUNS)]
    for name, times in zip(["first frame", "key to echo"], zip(*runs, strict=True), strict=True):
        print(f"{name}: {statistics.median(times) * 1e3:.1f} ms median, {max(times) * 1e3:.1f} ms at worst")


main()
