"""How the process is set up for signals and memory caps, with the system's side replaced."""

import signal
from unittest.mock import Mock, call

import pytest

from densify._cli import main, memory, signals


@pytest.fixture
def system(monkeypatch):
    """Stands for the modules through which `signals` acts."""
    system = Mock()
    for name in ("os", "socket", "Thread", "Event"):
        monkeypatch.setattr(signals, name, getattr(system, name))
    names = {name: getattr(signal, name) for name in ("Signals", "SIGINT", "SIG_IGN")}
    system.signal.configure_mock(**names)
    monkeypatch.setattr(signals, "signal", system.signal)
    system.socket.socketpair.return_value = system.heard, system.told
    return system


@pytest.mark.parametrize("ignored", [None, signal.SIGHUP, signal.SIGINT])
def test_signals_are_heeded_unless_they_were_ignored(ignored, system):
    system.signal.getsignal = lambda own: signal.SIG_IGN if own == ignored else signal.SIG_DFL
    signals.stop_promptly()
    handlers = dict(own.args for own in system.signal.signal.call_args_list)
    assert set(handlers) == {signal.SIGINT, signal.SIGTERM, signal.SIGHUP} - {ignored}
    watched = system.heard, list(handlers), system.Event()
    system.Thread.assert_called_once_with(target=signals._watch, args=watched, daemon=True)
    system.told.setblocking.assert_called_once_with(False)
    with pytest.raises(SystemExit, match=r"^143$"):
        handlers[signal.SIGTERM](signal.SIGTERM, None)
    system.Event().set.assert_called_once()
    with pytest.raises(KeyboardInterrupt):
        handlers[signal.SIGTERM](signal.SIGINT, None)


@pytest.mark.parametrize(
    ("sent", "is_handled", "at_terminal", "said", "status"),
    [
        (signal.SIGINT, False, False, "error: interrupted\n", 130),
        (signal.SIGTERM, True, False, "", 143),
        (signal.SIGTERM, False, True, "\x1b[?25h\n", 143),
    ],
)
def test_the_watcher_ends_a_run_that_lingers(
    sent, is_handled, at_terminal, said, status, system, capsys, monkeypatch
):
    monkeypatch.setattr("sys.stderr.isatty", lambda: at_terminal)
    system.heard.recv.side_effect = [bytes([signal.SIGWINCH]), bytes([sent])]
    system.handled.wait.return_value = is_handled
    signals._watch(system.heard, [signal.SIGINT, signal.SIGTERM], system.handled)
    system.handled.wait.assert_called_once_with(signals.PATIENCE)
    assert system.Event().wait.call_args_list == [call(signals.PATIENCE_TO_TIDY)] * is_handled
    assert capsys.readouterr().err == said
    system.os._exit.assert_called_once_with(status)


@pytest.mark.parametrize("cap", [None, 2**30])
def test_only_a_cap_changes_the_environment(cap, monkeypatch):
    own = {"OPENBLAS_NUM_THREADS": "8", "ARROW_DEFAULT_MEMORY_POOL": "mine"}
    system = Mock(environ=dict(own))
    monkeypatch.setattr(memory, "memory_cap", lambda: cap)
    monkeypatch.setattr(memory, "os", system)
    monkeypatch.setattr(memory, "sys", system)
    monkeypatch.setattr("ctypes.CDLL", lambda _: system)
    memory.guard_memory()
    changed = {"OPENBLAS_NUM_THREADS": "1", "JE_ARROW_MALLOC_CONF": "background_thread:false"}
    assert system.environ == (own | changed if cap else own)
    steps = [call.mallopt(-8, 1), call.addaudithook(memory._before_import)]
    assert system.mock_calls == (steps if cap else [])


def test_a_library_is_started_once_and_only_if_there_is_room(monkeypatch):
    start, mmap = Mock(), Mock()
    monkeypatch.setattr(memory, "_LIBRARIES", {"small": (10, start), "large": (99, start)})
    monkeypatch.setattr(memory, "mmap", mmap)
    memory._before_import("open", ("small",))
    memory._before_import("import", ("other.small",))
    start.assert_not_called()
    for _ in range(2):
        memory._before_import("import", ("small.part.of.it",))
    assert mmap.mock_calls == [call.mmap(-1, 10, mmap.MAP_PRIVATE), call.mmap().close()]
    mmap.mmap.side_effect = OSError
    with pytest.raises(MemoryError):
        memory._before_import("import", ("large",))
    start.assert_called_once()


@pytest.mark.parametrize(
    ("environment", "threads"), [({}, "1"), ({"OPENBLAS_NUM_THREADS": "8"}, "8")]
)
def test_the_guards_are_up_before_the_run_whose_status_is_the_exit(
    environment, threads, monkeypatch
):
    process = Mock()
    process.os.environ, process.run.return_value = dict(environment), 3
    for name in ("os", "sys", "gc", "guard_memory", "stop_promptly", "run"):
        monkeypatch.setattr(main, name, getattr(process, name))
    main.main()
    steps = [own for own in process.mock_calls if not own[0].startswith("gc")]
    assert steps == [call.guard_memory(), call.stop_promptly(), call.run(), call.sys.exit(3)]
    assert process.os.environ == {"OPENBLAS_NUM_THREADS": threads}
