"""Threads, Ctrl-C and progress."""

import os
import pty
import signal
import subprocess
import sys
import termios
import threading
from pathlib import Path

import pytest
from support import ENDLESS, EXAMPLES

import trommel
from trommel import Model

NEVER_DONE = "pick n from 0..99\nstate x = n\nstep { x = x * 3 % 7 }\nuntil x == 98"


def read_until(stream, wanted):
    seen = b""
    while wanted not in seen:
        more = os.read(stream, 4096)
        assert more, seen
        seen += more


def test_other_threads_run_during_a_step():
    turns, is_done = [], threading.Event()

    def spin():
        while not is_done.wait(0.0001):
            turns.append(1)

    model, interval = Model(ENDLESS), sys.getswitchinterval()
    # Python itself would now never take the GIL from this thread.
    sys.setswitchinterval(1000)
    spinner = threading.Thread(target=spin)
    try:
        spinner.start()
        turns.clear()
        model.top(range=range(10**8), progress=False)
        assert turns
    finally:
        is_done.set()
        sys.setswitchinterval(interval)
        spinner.join()


@pytest.mark.parametrize(
    ("text", "call", "bar", "partial"),
    [(ENDLESS, "top(3)", b"a second", "3 False"), (NEVER_DONE, "iterate().collect()", b"98 running", "1 False")],
)
def test_a_terminal_shows_progress_and_ctrl_c_keeps_what_was_found(text, call, bar, partial):
    script = f"""import trommel
model = trommel.Model({text!r})
try:
    model.{call}
except KeyboardInterrupt:
    print(len(model.partial), model.partial.summary.complete)"""
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=terminal, text=True) as child:
        os.close(terminal)
        read_until(screen, bar)
        child.send_signal(signal.SIGINT)
        assert child.communicate(timeout=60)[0].strip() == partial
    os.close(screen)


@pytest.mark.parametrize(
    ("is_notebook", "progress", "shows"), [(False, None, False), (True, None, True), (True, False, False)]
)
def test_progress_shows_where_someone_watches(is_notebook, progress, shows, monkeypatch, capsys):
    monkeypatch.setattr(trommel._meter, "QUIET_SECONDS", 0)
    if is_notebook:
        monkeypatch.setitem(sys.modules, "ipykernel", object())
    Model(ENDLESS).top(range=range(10**6), progress=progress)
    assert ("a second" in capsys.readouterr().err) == shows


def test_the_command_is_installed_and_hears_ctrl_c():
    words = [Path(sys.executable).with_name("trommel"), "iterate", EXAMPLES / "julia.trm", "--format", "csv"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        read_until(child.stdout.fileno(), b"step")
        child.send_signal(signal.SIGINT)
        assert (b"Traceback" in child.communicate(timeout=60)[1], child.returncode) == (False, 130)


def test_ctrl_c_is_heard_inside_an_endless_loop():
    model = trommel.Model(
        "fn f(n) { var x = n; while x >= 0 { x = (x + 1) % 99 }; x }\npick n from 0..99\nmaximize f(n)"
    )
    threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    # Had it waited for the loop, that would have overrun with a RunError.
    with pytest.raises(KeyboardInterrupt) as caught:
        model.top(backend="cpu")
    assert caught.value.__context__ is None
    assert not model.partial.summary.complete


def test_an_index_out_of_range_is_warned_of_and_counted():
    model = trommel.Model("pick n from 0..=3\nrequire [5, 6, 7][n] > 5")
    with pytest.warns(trommel.ModelWarning, match="for candidate 3, the index in .* is 3, outside 0..3") as caught:
        results = model.top()
    assert (len(results), results.summary.faulted, len(caught)) == (2, 1, 1)
