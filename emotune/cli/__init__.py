"""The command line's entry point. It installs the SIGINT handler before it imports any command."""

import os
import signal
import threading
from types import FrameType
from typing import NoReturn

RESUME_HINT = "Run the same command to resume."
INTERRUPT_MESSAGE = f"Interrupted. {RESUME_HINT}"
INTERRUPT_STATUS = 130


def main(arguments: list[str] | None = None) -> NoReturn:
    previous_handler = signal.getsignal(signal.SIGINT)
    handles_sigint = (
        previous_handler is signal.default_int_handler
        and threading.current_thread() is threading.main_thread()
    )
    if handles_sigint:
        signal.signal(signal.SIGINT, _handle_sigint)
    try:
        from emotune.cli.dispatch import run_command
        from emotune.core.errors import use_command_line_messages

        with use_command_line_messages():
            run_command(arguments)
    except KeyboardInterrupt:
        _print_interrupt_message()
        raise SystemExit(INTERRUPT_STATUS) from None
    finally:
        if handles_sigint:
            signal.signal(signal.SIGINT, previous_handler)


def _handle_sigint(_signal_number: int, frame: FrameType | None) -> NoReturn:
    """Raise KeyboardInterrupt, or exit immediately during an import.

    Extension modules turn an exception during their import into an ImportError or a crash, and
    importlib's callbacks print it and continue.
    """
    while frame:
        if frame.f_code.co_filename.startswith("<frozen importlib"):
            _print_interrupt_message()
            os._exit(INTERRUPT_STATUS)
        frame = frame.f_back
    raise KeyboardInterrupt


def _print_interrupt_message() -> None:
    os.write(2, f"\nemotune: {INTERRUPT_MESSAGE}\n".encode())
