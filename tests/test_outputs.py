import os
import signal
import stat
import subprocess
import sys
import time

import polars as pl
import pytest
from click.testing import CliRunner

import bayesnet as bn
from bayesnet import outputs
from bayesnet.cli import main

posix = pytest.mark.skipif(os.name != "posix", reason="needs Unix permissions, links and signals")


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "a.txt").write_text("old")
    with pytest.raises(KeyboardInterrupt), outputs.whole(tmp_path / "a.txt") as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.txt", "old")]


@posix
def test_writing_acts_like_an_ordinary_write(tmp_path):
    for name in ("ordinary", "private"):
        (tmp_path / name).write_text("old")
    (tmp_path / "private").chmod(0o600)
    (tmp_path / "link").symlink_to("private")
    for name in ("new", "link"):
        with outputs.whole(tmp_path / name) as temporary:
            temporary.write_text("new")
    assert (tmp_path / "new").stat().st_mode == (tmp_path / "ordinary").stat().st_mode
    assert stat.S_IMODE((tmp_path / "private").stat().st_mode) == 0o600
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "private").read_text() == "new"


@pytest.mark.parametrize(("platform", "mode"), [("linux", 0o700), ("win32", 0o777)])
def test_the_scratch_folder_is_private_except_where_its_files_would_stay_so(
    tmp_path, monkeypatch, platform, mode
):
    modes, mkdir = [], os.mkdir
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        patch.setattr(os, "mkdir", lambda path, mode: (modes.append(mode), mkdir(path, mode)))
        with outputs.whole(tmp_path / "a") as temporary:
            temporary.touch()
    assert modes == [mode]


@pytest.mark.parametrize(("name", "message"), [("absent/a", "folder does not exist"), (".", "is a folder")])
def test_a_place_that_cannot_be_written_is_named(tmp_path, name, message):
    with pytest.raises(bn.BayesNetError, match=message), outputs.whole(tmp_path / name):
        pass


@posix
@pytest.mark.usefixtures("in_tmp_path")
@pytest.mark.parametrize(
    "command",
    [
        "fit t.yaml in.csv -o t.yaml",
        "fit t.yaml in.csv -o absent/../t.yaml",
        "fit t.yaml in.csv -o hard.yaml",
        "fit t.yaml in.csv -o to_cases.yaml",
        "convert t.yaml ./t.yaml",
        "score t.yaml in.csv -o in.csv",
        "score t.yaml in.csv -o parts/../in.csv",
        "score t.yaml in.csv -o link.csv",
        "score t.yaml parts -o parts",
        "score t.yaml parts -o parts/0.parquet",
        "score t.yaml parts -o .",
        "score t.yaml linked -o parts/0.parquet",
        "score t.yaml above -o parts/new.parquet",
        "sample t.yaml -o link.csv",
        "draw t.yaml -o new.svg -o link.svg",
        "explain t.yaml Taxi=blue -g Witness=blue --tree link.svg",
        "sweep t.yaml accuracy Taxi --chart link.svg",
        "sensitivity t.yaml Taxi=blue --chart link.svg",
        "run t.yaml --out .",
    ],
)
def test_no_output_replaces_an_input(command, tmp_path):
    bn.example("taxi").save("t.yaml")
    (tmp_path / "in.csv").write_text("Title\nWitness\nblue\n")
    for folder in ("parts", "linked", "above"):
        (tmp_path / folder).mkdir()
    pl.DataFrame({"Witness": ["blue"]}).write_parquet("parts/0.parquet")
    os.link("t.yaml", "hard.yaml")
    drawn = (
        CliRunner()
        .invoke(main, ["run", "t.yaml", "--out", "drawn"])
        .output.split("Drew drawn/")[1]
        .split()[0]
    )
    links = {"link.csv": "t.yaml", "link.svg": "t.yaml", drawn: "t.yaml", "to_cases.yaml": "in.csv"}
    for name, target in (links | {"linked/0.parquet": "parts/0.parquet", "above/sub": "parts"}).items():
        (tmp_path / name).symlink_to(tmp_path / target)

    def contents():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    before, result = contents(), CliRunner().invoke(main, command.split())
    assert result.exit_code == 2 and "the input" in result.output
    assert contents() == before


@pytest.mark.usefixtures("in_tmp_path")
def test_python_cannot_score_a_file_onto_itself(tmp_path):
    (tmp_path / "in.csv").write_text("Witness\nblue\n")
    with pytest.raises(bn.BayesNetError, match="is the input"):
        bn.example("taxi").score_file("in.csv", tmp_path / "in.csv")


@pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid(), reason="only root can give files away")
def test_a_replaced_file_keeps_its_owner_and_group_where_that_is_permitted(tmp_path, monkeypatch):
    path = tmp_path / "net.yaml"
    path.touch(0o640)
    os.chown(path, 1234, 4321)
    os.utime(path, (0, 0))
    bn.example("taxi").save(path)
    status = path.stat()
    assert (status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode)) == (1234, 4321, 0o640)
    assert status.st_mtime > 0

    def not_permitted(*_arguments):
        raise PermissionError

    monkeypatch.setattr(os, "chown", not_permitted)
    bn.example("taxi").save(path)
    assert (path.stat().st_gid, stat.S_IMODE(path.stat().st_mode)) == (os.getegid(), 0o600)


@posix
@pytest.mark.usefixtures("in_tmp_path")
@pytest.mark.parametrize("output", ["out.parquet", "out.csv", "out"])
def test_a_disk_that_fills_is_an_error_like_any_other(output, tmp_path):
    (tmp_path / "cases").mkdir()
    pl.DataFrame({"id": range(20_000), "Witness": "blue"}).write_parquet("cases/0.parquet")
    script = "import resource as r, bayesnet.cli as c; r.setrlimit(r.RLIMIT_FSIZE, (9000, 9000)); c.main()"
    command = [sys.executable, "-c", script, "score", "taxi", "cases", "-o", output]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 2 and result.stderr.startswith(f"Error: {output} cannot be written")
    assert [path.name for path in tmp_path.iterdir()] == ["cases"]


@posix
def test_sigterm_while_parquet_is_written_leaves_nothing(tmp_path):
    command = [
        sys.executable,
        "-m",
        "bayesnet",
        "sample",
        "taxi",
        "-n",
        str(10**11),
        "-o",
        tmp_path / "a.parquet",
    ]
    with subprocess.Popen(command) as process:
        try:
            while process.poll() is None and not any(
                p.stat().st_size for p in tmp_path.glob(".bayesnet-*/*")
            ):
                time.sleep(0.02)
            process.terminate()
            assert process.wait(60) == 128 + signal.SIGTERM
        finally:
            process.kill()
    assert not list(tmp_path.iterdir())
