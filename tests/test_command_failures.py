"""How a command ends when it fails or is stopped."""

import json
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from click.testing import CliRunner

from bayesnet.cli import main
from tests.test_commands import process


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("bad.yaml").write_text("variables:\n  A: {probability: 2}\n")


def invoke(line):
    return CliRunner().invoke(main, line.split(), catch_exceptions=False)


@pytest.mark.parametrize(
    ("line", "fields"),
    [
        ("query taxi Taxy --json", {"kind": "UnknownNameError", "suggestions": ["Taxi"]}),
        ("run bad.yaml --json", {"kind": "InvalidNetworkError", "file": "bad.yaml", "line": 2}),
        ("query monty_hall -g Pick=A -g Host=A --json", {"findings": ["Pick", "Host"]}),
        ("query monty_hall --work-limit 1 --json", {"kind": "TooLargeError", "limit": 1}),
        ("explain missing.yaml A=b --json", {"file": "missing.yaml"}),
        ("query --json", {"kind": "UsageError"}),
        ("query taxi --nonsense --json", {"kind": "UsageError"}),
        ("query taxi --json --joint", {"kind": "UsageError"}),
        ("qeury taxi --json", {"kind": "UsageError"}),
        ("--json query taxi", {"kind": "UsageError"}),
    ],
)
def test_json_holds_the_error(line, fields):
    result = invoke(line)
    data = json.loads(result.stdout)
    assert (result.exit_code, data["ok"], {key: data[key] for key in fields}) == (2, False, fields)
    assert data["error"] in result.stderr


@pytest.mark.parametrize("error", [MemoryError(), OSError(28, "No space left on device", "out")])
def test_json_holds_an_error_of_the_system(error, monkeypatch):
    def fail(*_arguments, **_named):
        raise error

    monkeypatch.setattr("bayesnet.Network.marginals", fail)
    result = invoke("query taxi --json")
    assert (result.exit_code, json.loads(result.stdout)["ok"]) == (2, False)


def test_without_json_an_error_leaves_the_output_empty():
    assert invoke("query taxi Taxy").stdout == invoke("query taxi -- --json").stdout == ""


STALLED_WRITE = """
import sys, time
from bayesnet import cli
from bayesnet.formats import gzip

def stall(*_arguments, **_named):
    print("writing", flush=True)
    time.sleep(60)

gzip.compress = stall
cli.main(["convert", "taxi", "taxi.bif.gz"])
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows ends a process without telling it")
def test_sigterm_removes_scratch_files():
    with process("-c", STALLED_WRITE) as child:
        assert child.stdout.readline() == b"writing\n"
        assert len(os.listdir()) == 2
        child.terminate()
        assert (child.wait(30), child.stderr.read(), os.listdir()) == (143, b"", ["bad.yaml"])


def test_a_command_runs_in_any_thread_and_leaves_the_handlers_as_they_were():
    before = signal.getsignal(signal.SIGTERM)
    with ThreadPoolExecutor() as pool:
        assert pool.submit(invoke, "query taxi").result().exit_code == 0
    assert (invoke("query taxi").exit_code, signal.getsignal(signal.SIGTERM)) == (0, before)
