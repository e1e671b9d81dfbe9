"""`predict`, `impute`, `evaluate` and the classifier, against single queries and scikit-learn."""

import json

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from click.testing import CliRunner
from sklearn import datasets, metrics
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import bayesnet as bn
from bayesnet.cli import main
from bayesnet.sklearn import BayesNetClassifier

NET = bn.example("wearing_machine").unroll(2)
KINDS = {
    "polars": (lambda frame: frame, lambda frame: frame),
    "text": (lambda frame: frame.cast(pl.String), lambda frame: frame),
    "lazy": (lambda frame: frame.lazy(), lambda frame: frame.collect()),
    "pandas": (lambda frame: frame.to_pandas(), pl.from_pandas),
    "objects": (lambda frame: frame.to_pandas().astype(object), pl.from_pandas),
    "arrow": (lambda frame: frame.cast(pl.String).to_arrow(), pl.from_arrow),
    "dask": (
        lambda frame: dd.from_pandas(frame.to_pandas(), 4),
        lambda frame: pl.from_pandas(frame.compute()),
    ),
}


def with_blanks(frame, share=0.25):
    random = np.random.default_rng(0)
    return pl.DataFrame(
        own.scatter(np.flatnonzero(random.random(len(own)) < share), None) for own in frame.clone()
    )


@pytest.mark.parametrize("kind", KINDS)
def test_predictions_and_imputations_are_the_best_states_given_the_rest(kind):
    (make, back), frame = KINDS[kind], with_blanks(NET.sample(60, 0).drop("Wear_1"))
    predicted, imputed = back(NET.predict(make(frame), "Wear_2")), back(NET.impute(make(frame)))
    assert imputed.columns == frame.columns and predicted.columns == [*frame.columns, "Wear_2_predicted"]
    for number, row in enumerate(frame.rows(named=True)):
        assert predicted["Wear_2_predicted"][number] == NET.query("Wear_2", row | {"Wear_2": None}).best
        assert imputed.row(number) == tuple(NET.query(name, row).best for name in row)


def test_an_imputed_row_can_always_happen():
    variables = {"A": {"probability": 0.6}, "B": {"probability": 0.6}, "Both": {"equals": "A and B"}}
    frame = pl.DataFrame({"A": [None], "B": [None], "Both": [None]})
    assert bn.Network.from_dict({"variables": variables}).impute(frame).row(0) == ("yes", "yes", "yes")


@pytest.mark.parametrize("library", ["polars", "pandas"])
def test_a_filled_column_keeps_its_kind_of_value(library):
    variables = {name: {"probability": 0.9} for name in ("Flag", "Bit", "Word", "Empty")}
    variables |= {
        "Age": {"bins": [0, 15, 20], "prior": [0.9, 0.1]},
        "Die": {"states": [1, 2], "prior": [0.1, 0.9]},
    }
    cells = {"Flag": False, "Bit": 0, "Word": "Yes", "Empty": None, "Age": 17, "Die": 1}
    frame = pl.DataFrame([cells, dict.fromkeys(cells) | {"Word": "NA"}])
    frame = frame.to_pandas().convert_dtypes() if library == "pandas" else frame
    found = bn.Network.from_dict({"variables": variables}).impute(frame, blank="NA")
    assert [found[name][1] for name in cells] == [True, 1, "Yes", "yes", 7, 2]
    assert [found[name].dtype == frame[name].dtype for name in cells if name != "Empty"] == [True] * 5


@pytest.mark.parametrize("kind", ["polars", "pandas", "arrow"])
def test_an_impossible_row_gets_no_prediction(kind):
    (make, back), frame = (
        KINDS[kind],
        pl.DataFrame({"Pick": ["A", "A"], "Host": ["A", "B"], "Car": [None, None]}),
    )
    with pytest.warns(bn.BayesNetWarning, match="no prediction"):
        assert back(bn.example("monty_hall").predict(make(frame), "Car"))["Car_predicted"].to_list() == [
            None,
            "C",
        ]
    with pytest.warns(bn.BayesNetWarning, match="keeps its blanks"):
        assert back(bn.example("monty_hall").impute(make(frame)))["Car"].to_list() == [None, "C"]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("target", ["Noisy_2", "Vibration_2"])
def test_the_figures_are_those_of_scikit_learn(target, weighted):
    frame = with_blanks(NET.sample(900, 1)).with_columns(
        n=np.random.default_rng(0).random(900) if weighted else 1
    )
    found, states = NET.evaluate(frame, target, weights="n"), NET.variables[target].states
    scored = NET.score(frame.drop_nulls(target), target)
    truth, chances = scored[target].to_physical().to_numpy(), scored.select(f"^{target}=.*$").to_numpy()
    chances, weights = chances.round(13), {"sample_weight": scored["n"].to_numpy()}
    assert found.accuracy == pytest.approx(metrics.accuracy_score(truth, chances.argmax(axis=1), **weights))
    assert found.log_loss == pytest.approx(metrics.log_loss(truth, chances, **weights))
    scores = chances[:, 1] if len(states) == 2 else chances
    assert found.auc == pytest.approx(metrics.roc_auc_score(truth, scores, multi_class="ovr", **weights))
    np.testing.assert_allclose(
        found.confusion, metrics.confusion_matrix(truth, chances.argmax(axis=1), **weights)
    )
    assert found.confusion[states[0]][states[1]] == np.array(found.confusion)[0, 1]
    assert found.rows == len(scored) and "come true" in found.chart().svg


@pytest.mark.parametrize("arrows", ["naive", "tree", None])
def test_each_fold_learns_its_bins_arrows_and_tables_without_the_rows_it_tests(arrows, tmp_path):
    frame = pl.from_pandas(datasets.load_iris(as_frame=True).frame)[::7]
    options = {"arrows": arrows, "target": "target", "bins": dict.fromkeys(frame.columns[:4], 3)}
    bn.learn(frame, **options).save(tmp_path / "iris.yaml")
    found = bn.load(tmp_path / "iris.yaml").evaluate(frame, "target", folds=len(frame))
    others = (bn.learn(frame.filter(pl.int_range(len(frame)) != n), **options) for n in range(len(frame)))
    losses = [net.evaluate(frame[n], "target").log_loss for n, net in enumerate(others)]
    assert found.log_loss == pytest.approx(np.mean(losses))


def test_folds_forget_what_a_network_was_fitted_on():
    random = np.random.default_rng(0)
    noise = pl.DataFrame({name: random.integers(2, size=200) for name in [*"ABCDEFGH", "Y"]})
    net = bn.learn(noise, arrows=[(name, "Y") for name in "ABCDEFGH"])
    assert net.evaluate(noise, "Y").accuracy > 0.8 > 0.6 > net.evaluate(noise, "Y", folds=5).accuracy


def test_folds_split_a_row_that_stands_for_many():
    frame = pl.DataFrame({"A": [*"aabb"], "Y": [*"abab"], "n": [900, 100, 100, 900]})
    assert bn.learn(frame, weights="n").evaluate(frame, "Y", weights="n", folds=10).accuracy == 0.9


def test_the_command_evaluates(tmp_path):
    bn.example("taxi").sample(500, 0).write_csv(tmp_path / "a.csv")
    arguments = ["evaluate", "taxi", str(tmp_path / "a.csv"), "--target", "Witness", "--folds", "4"]
    expected = bn.example("taxi").evaluate(tmp_path / "a.csv", "Witness", folds=4)
    assert json.loads(CliRunner().invoke(main, [*arguments, "--json"]).stdout) == expected.to_dict()
    assert repr(expected) in CliRunner().invoke(main, [*arguments, "--chart", str(tmp_path / "a.png")]).output
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("arrows", ["naive", "tree"])
def test_the_classifier_passes_the_estimator_checks(arrows):
    assert all(own["status"] != "failed" for own in check_estimator(BayesNetClassifier(arrows)))


@pytest.mark.parametrize("load", [datasets.load_wine, datasets.load_breast_cancer])
def test_the_default_classifier_is_accurate(load):
    assert cross_val_score(BayesNetClassifier(), *load(return_X_y=True), cv=10).mean() >= 0.93


def test_the_classifier_works_in_a_pipeline_and_a_grid_search():
    grid = {"bayesnetclassifier__arrows": ["naive", "greedy"], "bayesnetclassifier__bins": [2, 4]}
    search = GridSearchCV(make_pipeline(StandardScaler(), BayesNetClassifier()), grid, cv=3)
    assert search.fit(*datasets.load_iris(return_X_y=True)).best_score_ > 0.85


def test_the_classifier_takes_text_and_blanks_and_passes_over_new_categories():
    frame = pd.DataFrame({"colour": ["red", "red", "blue", None] * 5, "size": [1.0, np.nan, 9, 8] * 5})
    fitted = BayesNetClassifier().fit(frame, pd.Series(["a", "a", "b", "b"] * 5, name="kind"))
    new = pd.DataFrame({"colour": ["red", "pink"], "size": [np.nan, 500]})
    assert fitted.predict(new).tolist() == ["a", "b"]
    assert fitted.predict_proba(new)[1, 1] == pytest.approx(fitted.network_.query("kind", {"size": 500})["b"])
