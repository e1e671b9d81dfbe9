"""Scoring folders of Parquet files and Dask frames, on a cluster of two processes on loopback."""

import socket
import threading
import time

import dask.dataframe as dd
import pandas as pd
import polars as pl
import pytest
from click.testing import CliRunner
from distributed import Client, LocalCluster

import bayesnet as bn
from bayesnet.cli import main

TAXI = bn.example("taxi")
BLUE = {"blue": 68 / 71, "green": 17 / 29, None: 0.85}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory=str(tmp_path_factory.mktemp("workers")),
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def make_folder(folder, files=12, rows=3):
    folder.mkdir()
    for number in range(files):
        frame = pl.DataFrame({"id": range(number * rows, (number + 1) * rows)})
        witness = pl.lit(pl.Series(list(BLUE))).gather(pl.col("id") % 3)
        frame.with_columns(Witness=witness).write_parquet(folder / f"part.{number}.parquet")
    (folder / "_SUCCESS").touch()
    return folder


def score(cases, out, *options, status=0):
    result = CliRunner().invoke(main, ["score", "taxi", str(cases), "-t", "Taxi", "-o", str(out), *options])
    assert result.exit_code == status, result.output
    return result.output


def assert_scored(frame, rows):
    assert frame["id"].to_list() == list(range(rows))
    assert frame["Taxi=blue"].round(9).to_list() == [round(p, 9) for p in BLUE.values()] * (rows // 3)


def test_a_folder_is_scored_without_a_cluster(tmp_path):
    cases = make_folder(tmp_path / "cases")
    for _ in range(2):
        assert "36 rows" in score(cases, tmp_path / "out")
    assert_scored(pl.read_parquet(tmp_path / "out").sort("id"), 36)
    score(cases, tmp_path / "all.csv")
    assert_scored(pl.read_csv(tmp_path / "all.csv"), 36)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["all.csv", "cases", "out"]


def test_evidence_in_folder_names_is_used(tmp_path):
    pl.DataFrame({"id": [0, 1, 2], "Witness": list(BLUE)}).write_parquet(
        tmp_path / "cases", partition_by="Witness"
    )
    for file in (tmp_path / "cases").rglob("*.parquet"):
        pl.read_parquet(file, columns=["id"]).write_parquet(file)
    score(tmp_path / "cases", tmp_path / "out")
    assert_scored(pl.read_parquet(tmp_path / "out").sort("id"), 3)


def test_a_folder_with_other_files_is_never_replaced(tmp_path):
    cases, out = make_folder(tmp_path / "cases", files=2), make_folder(tmp_path / "out", files=3)
    assert "would delete" in score(cases, out, status=2)
    assert len(list(out.iterdir())) == 4


def test_only_earlier_results_are_ever_replaced(tmp_path):
    january, february = make_folder(tmp_path / "jan", files=2), make_folder(tmp_path / "feb", files=2)
    (february / "_SUCCESS").unlink()
    raw = (february / "part.0.parquet").read_bytes()
    assert "not a result of an earlier run" in score(january, february, status=2)
    assert (february / "part.0.parquet").read_bytes() == raw

    out = tmp_path / "out"
    score(make_folder(tmp_path / "march", files=3), out)
    score(january, out)
    assert sorted(path.name for path in out.iterdir()) == ["part.0.parquet", "part.1.parquet"]
    assert "is the input" in score(out, out, status=2)
    pl.read_parquet(out / "part.0.parquet").with_columns(verdict=1).write_parquet(out / "part.0.parquet")
    assert "not a result of an earlier run" in score(january, out, status=2)


def test_a_cluster_without_workers_is_reported(tmp_path, monkeypatch):
    monkeypatch.setattr("bayesnet.cases.folders.WORKER_SECONDS", 0.2)
    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(
        n_workers=0, host="127.0.0.1", dashboard_address=None, scheduler_kwargs=quiet
    ) as cluster:
        cases = make_folder(tmp_path / "cases")
        output = score(cases, tmp_path / "out", "--scheduler", cluster.scheduler_address, status=2)
    assert (
        "Warning: The cluster has no worker" in output and "Error: The cluster has no worker left" in output
    )
    assert [path.name for path in tmp_path.iterdir()] == ["cases"]


def test_files_with_other_columns_are_refused(tmp_path):
    cases = make_folder(tmp_path / "cases", files=2)
    pl.DataFrame({"id": [9]}).write_parquet(cases / "part.9.parquet")
    assert "part.9.parquet differs" in score(cases, tmp_path / "out", status=2)


def test_an_empty_address_is_refused(tmp_path):
    assert "is empty" in score(make_folder(tmp_path / "cases"), tmp_path / "out", "--scheduler", "", status=2)


def test_a_scheduler_that_does_not_answer(tmp_path, monkeypatch):
    monkeypatch.setattr("bayesnet.cases.folders.CONNECT_SECONDS", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        output = score(make_folder(tmp_path / "cases"), tmp_path / "out", "--scheduler", address, status=2)
    assert "No Dask scheduler answers" in output
    assert [path.name for path in tmp_path.iterdir()] == ["cases"]


def test_a_dask_frame_stays_lazy(client):
    cases = pd.DataFrame({"id": range(12), "Witness": list(BLUE) * 4}, index=range(100, 112))
    scored = TAXI.score(dd.from_pandas(cases, npartitions=4), "Taxi")
    assert isinstance(scored, dd.DataFrame)
    result = client.compute(scored).result()
    assert_scored(result, 12)
    assert result.index.equals(cases.index)
    assert client.compute(scored["Taxi=blue"].max()).result() == pytest.approx(68 / 71)

    wrong = TAXI.score(dd.from_pandas(cases.replace("green", "red"), npartitions=1), "Taxi")
    with pytest.raises(bn.UnknownNameError, match="row 101"):
        client.compute(wrong).result()


def test_fit_reads_a_dask_frame():
    cases = dd.from_pandas(pd.DataFrame({"Taxi": ["blue"] * 5 + ["green"]}), npartitions=3)
    assert TAXI.fit(cases).query("Taxi")["blue"] == pytest.approx((5 + 2 * 0.85) / 8)


def test_a_failure_on_the_cluster_leaves_the_old_folder(client, tmp_path):
    cases, cluster = make_folder(tmp_path / "cases"), ["--scheduler", client.scheduler.address]
    score(cases, tmp_path / "out", *cluster)
    score(cases, tmp_path / "all.parquet", *cluster)
    assert_scored(pl.read_parquet(tmp_path / "all.parquet"), 36)
    pl.DataFrame({"id": [0], "Witness": ["red"]}).write_parquet(cases / "part.7.parquet")
    assert "part.7.parquet, row 1, column 'Witness'" in score(cases, tmp_path / "out", *cluster, status=2)
    assert_scored(pl.read_parquet(tmp_path / "out").sort("id"), 36)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["all.parquet", "cases", "out"]


def test_a_worker_stopped_mid_run_loses_no_rows(client, tmp_path):
    cases, files, seen = make_folder(tmp_path / "cases", files=200, rows=300), 200, []
    victim = client.cluster.workers[0]

    def stop_once_under_way():
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline and len(list(tmp_path.glob(".bayesnet-*/*.parquet"))) < 5:
            time.sleep(0.002)
        victim.auto_restart = False
        victim.process.process._process.kill()
        seen.append(len(list(tmp_path.glob(".bayesnet-*/*.parquet"))))

    stopper = threading.Thread(target=stop_once_under_way)
    stopper.start()
    score(cases, tmp_path / "out", "--scheduler", client.scheduler.address)
    stopper.join()
    assert 5 <= seen[0] < files
    assert len(list((tmp_path / "out").iterdir())) == files
    assert_scored(pl.read_parquet(tmp_path / "out").sort("id"), files * 300)
