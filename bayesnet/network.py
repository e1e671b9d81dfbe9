"""The public `Network`. Its methods turn names into positions and call the layers below.

Slow or optional layers are imported when first needed.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from os import PathLike
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from bayesnet.display import Probability, encodable, listed, printable, quoted
from bayesnet.errors import BayesNetError
from bayesnet.inference import queries
from bayesnet.inference.engine import Engine
from bayesnet.inference.numbers import Chance
from bayesnet.inference.results import Assignment, Distribution, Joint, Marginals
from bayesnet.language.evidence import ByName, Event, read_event
from bayesnet.language.posing import as_findings, as_mapping, keys_of, posed, posed_for_draws
from bayesnet.model.time import DRAWN_STEPS
from bayesnet.model.utilities import Utility
from bayesnet.model.values import is_several
from bayesnet.model.variable import Variable
from bayesnet.progress import Progress, unwatched

if TYPE_CHECKING:
    from bayesnet.analysis.belief import Belief
    from bayesnet.analysis.explanation import Explanation
    from bayesnet.analysis.information import Observations
    from bayesnet.analysis.option_sweep import OptionSweep
    from bayesnet.analysis.sensitivity_report import Sensitivities
    from bayesnet.analysis.strategy import Strategy
    from bayesnet.analysis.sweep import Sweep
    from bayesnet.analysis.utility_sensitivity import UtilitySensitivities
    from bayesnet.analysis.valuation import ValuedObservations
    from bayesnet.cases.files import ScoreReport
    from bayesnet.cases.fit_report import FitReport
    from bayesnet.cases.track_files import TrackReport
    from bayesnet.inference.cost import Cost
    from bayesnet.learning.evaluation import Evaluation
    from bayesnet.render.charts import Chart
    from bayesnet.render.diagram import Diagram
    from bayesnet.render.page import Page

Names = str | Iterable[str]


class Network:
    """A discrete Bayesian network. It never changes, and can be shared between threads and pickled.

    Make one with `load`, `example` or `Network.from_dict`. Every question takes the same evidence:

    - `given`: an observed state per variable, or a list of the states that remain possible; or an
      expression that holds, such as `"Die_1 + Die_2 > 8"`;
    - `likelihood`: an uncertain observation, as a relative weight for each state;
    - `do`: an intervention, which cuts the variable off from its parents.

    `exact=True` answers in Fractions. A wrong name raises UnknownNameError, evidence that cannot
    happen ImpossibleEvidenceError, and a question past the limits TooLargeError.

    >>> taxi = example("taxi")
    >>> taxi.query("Taxi", given={"Witness": "blue"}, exact=True)["blue"]
    Fraction(68, 71)
    """

    def __init__(self, engine: Engine | None = None, fit_report: FitReport | None = None) -> None:
        if not isinstance(engine, Engine):
            raise BayesNetError(
                "Network(...) does not make a network. Use load(path), example(name), from_pgmpy(model), or "
                'Network.from_dict({"variables": {"A": {"probability": 0.3}}}), '
                "where each variable lists its own parents and table."
            )
        self._engine = engine
        self._model = engine.model
        self._fit_report = fit_report

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Network:
        """A network from the shape of a scenario file. Raises InvalidNetworkError."""
        from bayesnet.language.builder import build_model

        return cls(Engine(build_model(data)))

    @cached_property
    def variables(self) -> Mapping[str, Variable]:
        """The variables by name, in the order declared. In a temporal network, as they are after step 1."""
        return self._by_name(self._model.variables[: self._model.own])

    @property
    def first(self) -> Mapping[str, Any]:
        """The variables and utilities of a temporal network that have their own definition at step 1."""
        time = self._model.time
        return self._by_name([*time.first.values(), *time.first_utilities.values()] if time else ())

    @property
    def is_temporal(self) -> bool:
        """Whether its variables have a value at each step."""
        return self._model.time is not None

    @property
    def decisions(self) -> tuple[str, ...]:
        """The names of the variables that are decisions, in the order in which they are taken."""
        return tuple([self._model.labels.names[v] for v in self._model.decisions])

    @property
    def utilities(self) -> Mapping[str, Utility]:
        """The utilities and costs by name. They have no states, so they are not among the `variables`."""
        return self._by_name(self._model.utilities)

    @property
    def parameters(self) -> Mapping[str, Fraction]:
        """The value of each named parameter."""
        return MappingProxyType(self._model.parameters)

    @property
    def title(self) -> str:
        return self._model.title

    @property
    def description(self) -> str:
        return self._model.description

    @property
    def fit_report(self) -> FitReport | None:
        """How learning went, on a network that `fit` returned."""
        return self._fit_report

    def with_parameters(self, values: Mapping[str, Any] | None = None, /, **named: Any) -> Network:
        """A network with other parameter values. Only what they reach is rebuilt."""
        from bayesnet.language.rebuilding import with_parameters

        return Network(self._engine.with_model(with_parameters(self._model, {**(values or {}), **named})))

    def to_dict(self) -> dict[str, Any]:
        """The shape of its scenario file, from which `from_dict` makes the same network."""
        from bayesnet.formats.scenario_data import scenario_dict

        return scenario_dict(self._model)

    def with_variables(self, variables: Mapping[str, Any]) -> Network:
        """A network with these declarations added, or in the place of those that have their names.

        A table alone keeps the parents and states that were there. Raises InvalidNetworkError.
        """
        return self._edited("with_variables", variables)

    def without(self, *variables: Names) -> Network:
        """A network without these variables. None of the others may depend on them."""
        return self._edited("without", [name for own in variables for name in _listed(own) or ()])

    def renamed(self, names: Mapping[str, str]) -> Network:
        """A network with a new name for each of some variables, in its rules and questions too."""
        return self._edited("renamed", names)

    def with_limits(self, *, memory: int | str | None = None, work: float | None = None) -> Network:
        """A network that may use this `memory` (bytes, or text like "8 GiB") and `work` (multiply-adds)."""
        return Network(self._engine.with_limits(self._engine.limits.changed(memory, work)), self._fit_report)

    def compile(self) -> Network:
        """A network compiled for the fastest repeated queries. Compiling takes about a second."""
        return self if self.is_temporal else Network(self._engine.compiled(), self._fit_report)

    def query(
        self,
        variable: str,
        given: Event | None = None,
        *,
        likelihood: ByName | None = None,
        do: ByName | None = None,
        exact: bool = False,
    ) -> Distribution:
        """The posterior of one variable, or of an expression such as `Die_1 * Die_2`."""
        engine, evidence = posed(self._engine, given, likelihood, do, [variable])
        return queries.query(engine, engine.model.position(variable), evidence, exact)

    def marginals(
        self,
        variables: Names | None = None,
        *,
        given: Event | None = None,
        likelihood: ByName | None = None,
        do: ByName | None = None,
        exact: bool = False,
    ) -> Marginals:
        """The posterior of every variable, or of those named, from one pass forward and one back."""
        engine, evidence = posed(self._engine, given, likelihood, do, names := _listed(variables))
        return queries.marginals(engine, evidence, _positions(engine, names), exact)

    def joint(
        self,
        variables: Names,
        given: Event | None = None,
        *,
        likelihood: ByName | None = None,
        do: ByName | None = None,
        exact: bool = False,
    ) -> Joint:
        """The posterior of each combination of the variables' states."""
        engine, evidence = posed(self._engine, given, likelihood, do, names := _listed(variables) or [])
        return queries.joint(engine, engine.model.positions(names), evidence, exact)

    def probability(
        self,
        event: Event,
        given: Event | None = None,
        *,
        likelihood: ByName | None = None,
        do: ByName | None = None,
        exact: bool = False,
    ) -> Probability:
        """The probability of `event`, which is written like `given`. An impossible event has 0."""
        return self._chance(event, given, likelihood, do, exact).value

    def log_probability(
        self,
        event: Event,
        given: Event | None = None,
        *,
        likelihood: ByName | None = None,
        do: ByName | None = None,
        exact: bool = False,
    ) -> float:
        """The natural log of `probability`, right even where that is too small for a float."""
        return self._chance(event, given, likelihood, do, exact).log

    def most_probable(
        self,
        given: Event | None = None,
        *,
        over: Names | None = None,
        likelihood: ByName | None = None,
        do: ByName | None = None,
        exact: bool = False,
    ) -> Assignment:
        """The best joint assignment to the unobserved variables, or to `over` with the rest summed out."""
        engine, evidence = posed(self._engine, given, likelihood, do, names := _listed(over))
        return queries.most_probable(engine, evidence, _positions(engine, names), exact)

    def counterfactual(
        self,
        variable: str,
        given: Event | None = None,
        *,
        had: ByName,
        likelihood: ByName | None = None,
        do: ByName | None = None,
        exact: bool = False,
    ) -> Distribution:
        """What a variable or expression would have been under the change `had`, which is written like `do`.

        The evidence is about what really happened. Raises BayesNetError if a table leaves the answer open.

        >>> squad = example("firing_squad")
        >>> squad.counterfactual("Dead", {"Dead": "yes"}, had={"A": "no"}, exact=True)["yes"]
        Fraction(10, 11)
        """
        from bayesnet.analysis.counterfactuals import counterfactual

        return counterfactual(self._engine, [variable], had, given, likelihood, do).marginals(exact)[variable]

    def decide(
        self,
        given: Event | None = None,
        *,
        likelihood: ByName | None = None,
        do: ByName | None = None,
        exact: bool = False,
        recall: bool = True,
    ) -> Strategy:
        """The policies with the highest expected utility. The evidence is known before every open decision.

        `do` fixes a decision. With `recall`, each remembers all that the earlier ones knew and did.

        >>> best = example("oil_wildcatter").decide(exact=True)
        >>> best.expected_utility, best.policies["Drill"]
        (Fraction(45, 2), Drill: yes, unless Seismic is diffuse)
        """
        from bayesnet.analysis.strategy import Strategy
        from bayesnet.decisions.solving import solve

        return Strategy(solve(*posed(self._engine, given, likelihood, do), exact, recall), Network)

    def value_of_information(
        self,
        variables: Names,
        before: str | None = None,
        *,
        given: Event | None = None,
        likelihood: ByName | None = None,
        do: ByName | None = None,
        exact: bool = False,
        recall: bool = True,
    ) -> Probability:
        """The gain in expected utility from knowing all of `variables` when the decision `before` is taken.

        By default that is the first open decision that can know them.
        """
        from bayesnet.decisions.solving import solve
        from bayesnet.decisions.value import value_of_information

        engine, evidence = posed(self._engine, given, likelihood, do, names := _listed(variables) or [])
        solution = solve(engine, evidence, exact, recall)
        return value_of_information(solution, engine.model.positions(names), before)[0]

    def plan(
        self,
        variables: Names | None = None,
        *,
        given: Event | None = None,
        likelihood: ByName | None = None,
        do: ByName | None = None,
    ) -> Cost:
        """What `marginals` would cost: the order, work, largest table and memory. It is not run."""
        from bayesnet.inference.cost import cost

        engine, evidence = posed(self._engine, given, likelihood, do, names := _listed(variables))
        return cost(engine, evidence, _positions(engine, names))

    def explain(
        self,
        hypothesis: Event,
        given: Event | None = None,
        *,
        versus: Event | None = None,
        likelihood: ByName | None = None,
        do: ByName | None = None,
        exact: bool = False,
    ) -> Explanation:
        """Why the hypothesis has its posterior: Bayes' theorem, odds, frequencies and a step per finding."""
        from bayesnet.analysis.explanation import explain

        claim = as_mapping(self._model, hypothesis, "hypothesis")
        rival = None if versus is None else as_mapping(self._model, versus, "versus")
        engine, evidence = posed(self._engine, given, likelihood, do, [*keys_of(claim), *keys_of(rival)])
        return explain(engine, claim, evidence, rival, exact)

    def next_observations(
        self,
        target: str | None = None,
        given: Event | None = None,
        *,
        among: Names | None = None,
        likelihood: ByName | None = None,
        do: ByName | None = None,
        recall: bool = True,
    ) -> Observations | ValuedObservations:
        """The unobserved variables, by mutual information with `target`. Costs one pass per target state.

        While a decision is open they rank by their value of information, and `target` may be that decision.
        """
        from bayesnet.analysis.information import next_observations

        target, names = self._target(target), _listed(among)
        engine, evidence = posed(
            self._engine, given, likelihood, do, [*filter(None, [target]), *(names or ())]
        )
        if target is None or (self._model.utilities and {*self._model.decisions} - evidence.do.keys()):
            from bayesnet.analysis.valuation import valued_observations

            return valued_observations(engine, target, evidence, _positions(engine, names), recall)
        return next_observations(engine, engine.model.position(target), evidence, _positions(engine, names))

    def sensitivity(
        self,
        hypothesis: Event | None = None,
        given: Event | None = None,
        *,
        swing: float | Fraction | str = "10%",
        relative: bool = False,
        likelihood: ByName | None = None,
        do: ByName | None = None,
        exact: bool = False,
        recall: bool = True,
    ) -> Sensitivities | UtilitySensitivities:
        """How the posterior of the hypothesis moves with each parameter and table entry, largest first.

        Each number moves by `swing` either way, or with `relative` by that share of its distance from
        its nearer limit. Without a hypothesis, it is about the expected utility.
        """
        from bayesnet.analysis.sensitivity import sensitivity
        from bayesnet.analysis.wording import Wording

        hypothesis, wording = self._target(hypothesis), Wording(given, likelihood, do)
        if hypothesis is None:
            from bayesnet.analysis.utility_sensitivity import utility_sensitivity

            return utility_sensitivity(self._engine, wording, swing, relative, exact, recall)
        claim = as_mapping(self._model, hypothesis, "hypothesis")
        engine, evidence = posed(self._engine, given, likelihood, do, keys_of(claim))
        return sensitivity(engine, claim, evidence, swing, relative, exact, wording)

    def sweep(
        self,
        parameter: str,
        target: str | None = None,
        given: Event | None = None,
        *,
        values: Iterable[Any] | None = None,
        likelihood: ByName | None = None,
        do: ByName | None = None,
        exact: bool = False,
        recall: bool = True,
    ) -> Sweep | OptionSweep:
        """The posterior of `target` as one parameter varies, and where the most probable state flips.

        For a decision, and by default the first open one: each option's expected utility, and the best.
        """
        from bayesnet.analysis.sweep import sweep
        from bayesnet.analysis.wording import Wording

        target, wording = self._target(target), Wording(given, likelihood, do)
        if target is None or self._model.labels.find(target) in self._model.decisions:
            from bayesnet.analysis.option_sweep import option_sweep

            return option_sweep(self._engine, parameter, target, values, exact, recall, wording)
        engine, evidence = posed(self._engine, given, likelihood, do, [target])
        return sweep(engine, parameter, engine.model.position(target), evidence, values, exact, wording)

    def independent(
        self,
        a: Names,
        b: Names,
        given: Names | ByName | None = None,
        *,
        likelihood: Names | ByName | None = None,
        do: Names | ByName | None = None,
    ) -> bool:
        """Whether the arrows alone make `a` and `b` independent (d-separation). Evidence may be names."""
        from bayesnet.analysis.structure import independent

        written: list[Any] = [
            own if hasattr(own, "items") else _listed(own) for own in (a, b, given, likelihood)
        ]
        engine, _ = posed(self._engine, names=[name for own in written for name in keys_of(own) or own or ()])
        first, second, observed, suspected = written
        return independent(engine.model, first, second, observed, suspected, do)

    def markov_blanket(self, variable: str) -> tuple[str, ...]:
        """The variable's parents, its children and their other parents, in the order declared."""
        from bayesnet.analysis.structure import markov_blanket

        return markov_blanket(posed(self._engine)[0].model, self._model.position(variable))

    def draw(
        self,
        ask: Names | None = None,
        *,
        given: Event | None = None,
        likelihood: ByName | None = None,
        do: ByName | None = None,
        exact: bool | None = None,
        title: str | None = None,
        focus: Names | None = None,
        tables: bool = False,
        direction: str | None = None,
        recall: bool = True,
    ) -> Diagram:
        """A card per variable with its posterior and prior. `.save` writes SVG, PNG, PDF, DOT or HTML.

        Open decisions follow their best policies, as `decide` finds them. A temporal network shows two steps.
        """
        from bayesnet.render.diagram import draw_series

        engine, evidence = posed(self._drawn, given, likelihood, do, names := _listed(ask))
        return draw_series(
            engine,
            [evidence],
            ask=_positions(engine, names) or (),
            exact=exact,
            titles=None if title is None else [title],
            focus=_positions(self._drawn, _listed(focus)) or (),
            tables=tables,
            direction=direction,
            recall=recall,
        )[0]

    def explore(
        self,
        given: Event | None = None,
        *,
        likelihood: ByName | None = None,
        do: ByName | None = None,
        recall: bool = True,
    ) -> Page:
        """The diagram that can be clicked, for a notebook cell or `.save("page.html")`."""
        return self.draw(given=given, likelihood=likelihood, do=do, recall=recall).page()

    def score(self, frame: Any, targets: Names = (), *, blank: Any = None, ignore: Any = ()) -> Any:
        """The same kind of frame, with each target's posterior and each row's `log_probability` added.

        `blank` has words that mean unobserved, and `ignore` columns that are not to be read.
        """
        from bayesnet.cases.scoring import score

        engine, _ = posed(self._engine, names=(names := _listed(targets) or []))
        return score(engine, frame, engine.model.positions(names), blank, ignore)

    def score_file(
        self,
        cases: str | PathLike[str],
        output: str | PathLike[str],
        targets: Names = (),
        *,
        blank: Any = None,
        ignore: Any = (),
        scheduler: str | None = None,
        progress: Progress = unwatched,
        **layout: Any,
    ) -> ScoreReport:
        """As `score`, from a file or a folder of Parquet files to another, with a report.

        `layout` settles how a file is read: `sheet`, `header_row`, `first_row`, `last_row`, `empty_rows`,
        `encoding` and `quotes`.
        """
        from bayesnet.cases.files import score_file

        engine, _ = posed(self._engine, names=(names := _listed(targets) or []))
        positions = engine.model.positions(names)
        return score_file(engine, cases, output, positions, blank, ignore, scheduler, progress, layout)

    def unroll(self, steps: int) -> Network:
        """An ordinary network with a copy of each variable for each step: `Rain_1`, `Rain_2` and so on."""
        from bayesnet.cases.arguments import whole_number
        from bayesnet.language.unrolling import unrolled

        count = whole_number(steps, "steps", least=1)
        return Network(self._engine.derive(count, lambda: unrolled(self._model, count)))

    def start(self) -> Belief:
        """The belief of a temporal network before its first step. Its `step` gives the next."""
        from bayesnet.analysis.belief import belief_at

        return belief_at(self._engine)

    def filter(
        self, frame: Any, targets: Names = (), by: Any = None, *, blank: Any = None, ignore: Any = ()
    ) -> Any:
        """As `score` for a row per step: each posterior is given the rows up to its own.

        `by` names the columns that tell sequences apart. An impossible step raises ImpossibleEvidenceError.
        """
        return self._track(frame, "filter", targets, None, by, blank, ignore)

    def smooth(
        self, frame: Any, targets: Names = (), by: Any = None, *, blank: Any = None, ignore: Any = ()
    ) -> Any:
        """As `filter`, with each posterior given all the rows of its sequence."""
        return self._track(frame, "smooth", targets, None, by, blank, ignore)

    def forecast(
        self,
        frame: Any,
        targets: Names = (),
        steps: int = 5,
        by: Any = None,
        *,
        blank: Any = None,
        ignore: Any = (),
    ) -> Any:
        """The columns that `filter` gives, with a row for each of so many `steps` after each sequence."""
        return self._track(frame, "filter", targets, steps or 0, by, blank, ignore)

    def most_probable_path(self, frame: Any, by: Any = None, *, blank: Any = None, ignore: Any = ()) -> Any:
        """The frame with a column for each variable that is ever unobserved: its states in the best history.

        A column that had blanks is kept as `Name_observed`.
        """
        return self._track(frame, "path", (), None, by, blank, ignore)

    def track_file(
        self,
        cases: str | PathLike[str],
        output: str | PathLike[str],
        targets: Names = (),
        by: Any = None,
        *,
        smooth: bool = False,
        forecast: int | None = None,
        path: bool = False,
        blank: Any = None,
        ignore: Any = (),
        progress: Progress = unwatched,
        **layout: Any,
    ) -> TrackReport:
        """`filter`, or else `smooth`, `forecast` or `most_probable_path`, on files as in `score_file`."""
        from bayesnet.cases.track_files import track_file
        from bayesnet.cases.tracking import read_tracking

        if smooth + path + (forecast is not None) > 1:
            raise BayesNetError(
                "Smoothing, a forecast and the best path each make their own file. Ask for one."
            )
        goal = "smooth" if smooth else "path" if path else "filter"
        asked = read_tracking(self._engine, goal, _listed(targets), forecast, by, blank, ignore)
        return track_file(self._engine, cases, output, asked, progress, layout)

    def chart(self, results: Any, target: str, by: Any = None) -> Chart:
        """Belief against time, from the frame or file that `filter`, `smooth` or `forecast` gave."""
        from bayesnet.cases.charting import chart

        return chart(self._model, results, target, by)

    def sample(
        self,
        n: int,
        seed: int | None = None,
        *,
        given: Event | None = None,
        likelihood: ByName | None = None,
        do: ByName | None = None,
        backend: str = "polars",
    ) -> Any:
        """A polars, pandas or pyarrow frame of `n` cases, drawn exactly from the posterior.

        A temporal network gives one sequence of `n` steps, with `do` at every step.
        """
        from bayesnet.cases.sampling import sample

        engine, evidence = posed_for_draws(self._engine, given, likelihood, do)
        return sample(engine, n, evidence, seed, backend)

    def sample_file(
        self,
        output: str | PathLike[str],
        n: int,
        seed: int | None = None,
        *,
        given: Event | None = None,
        likelihood: ByName | None = None,
        do: ByName | None = None,
        progress: Progress = unwatched,
    ) -> None:
        """As `sample`, straight into a CSV, TSV or Parquet file."""
        from bayesnet.cases.sampling import sample_file

        engine, evidence = posed_for_draws(self._engine, given, likelihood, do)
        sample_file(engine, output, n, evidence, seed, progress)

    def fit(
        self,
        frame: Any,
        pseudocount: float | None = None,
        *,
        weights: Any = None,
        only: Names | None = None,
        by: Any = None,
        prior_weight: float = 0,
        seed: int = 0,
        max_iterations: int = 500,
        tolerance: float = 1e-7,
        blank: Any = None,
        ignore: Any = (),
        progress: Progress = unwatched,
        **layout: Any,
    ) -> Network:
        """A network with the same structure and tables learnt from the cases; see its `fit_report`.

        `frame` may also be the path of a file, which is read as `score_file` reads it. `weights` names a
        column of how many cases each row stands for, and `only` the variables to learn. For a temporal
        network its rows are steps, which share their tables, and `by` tells sequences apart.
        """
        from bayesnet.cases.estimating import read_settings
        from bayesnet.cases.fitting import Source, fit

        settings = read_settings(pseudocount, prior_weight, seed, max_iterations, tolerance)
        return Network(
            *fit(self._engine, Source(frame, weights, blank, ignore, progress, layout, by), settings, only)
        )

    def update(
        self,
        frame: Any,
        *,
        weights: Any = None,
        by: Any = None,
        blank: Any = None,
        ignore: Any = (),
        progress: Progress = unwatched,
        **layout: Any,
    ) -> Network:
        """A fitted network after more cases. With complete rows, it is what one `fit` on them all gives."""
        from bayesnet.cases.estimating import Settings
        from bayesnet.cases.fitting import Source, fit

        source = Source(frame, weights, blank, ignore, progress, layout, by)
        return Network(*fit(self._engine, source, Settings(updates=True)))

    def predict(self, frame: Any, target: str, *, blank: Any = None, ignore: Any = ()) -> Any:
        """The frame with a column `Target_predicted`: the most probable state, given the other columns."""
        from bayesnet.cases.predicting import predict

        engine, _ = posed(self._engine, names=[target])
        return predict(engine, frame, engine.model.position(target), blank, ignore)

    def impute(self, frame: Any, *, blank: Any = None, ignore: Any = ()) -> Any:
        """The frame with each blank filled by its most probable state, given the other cells of its row."""
        from bayesnet.cases.imputing import impute

        return impute(posed(self._engine)[0], frame, blank, ignore)

    def evaluate(
        self,
        frame: Any,
        target: str,
        *,
        folds: int | None = None,
        weights: Any = None,
        seed: int = 0,
        blank: Any = None,
        ignore: Any = (),
        progress: Progress = unwatched,
        **layout: Any,
    ) -> Evaluation:
        """How well it predicts the target's column of a frame or file from the other columns.

        With `folds`, each part of the rows is predicted by a network that was learnt anew from the others.
        """
        from bayesnet.cases.fitting import Source
        from bayesnet.learning.validation import evaluate

        source = Source(frame, weights, blank, ignore, progress, layout)
        return evaluate(posed(self._engine)[0], source, self._model.position(target), folds, seed)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the network, whole or not at all, in the format that the extension names."""
        from bayesnet.formats import write

        write(self._model, path)

    def to_pgmpy(self) -> Any:
        """The network as a pgmpy `DiscreteBayesianNetwork`. Needs the extra `pgmpy`."""
        from bayesnet.formats.pgmpy import to_pgmpy

        return to_pgmpy(self._model)

    def to_networkx(self) -> Any:
        """A networkx `DiGraph` with states and tables as node attributes."""
        from bayesnet.formats.networkx import to_networkx

        return to_networkx(self._model)

    @property
    def _drawn(self) -> Engine:
        return self.unroll(DRAWN_STEPS)._engine if self.is_temporal else self._engine

    def _by_name(self, nodes: Iterable[Any]) -> Mapping[str, Any]:
        return MappingProxyType({own.name: self._model.labelled(own) for own in nodes})

    def _edited(self, edit: str, changes: Any) -> Network:
        from bayesnet.language import editing

        return Network(self._engine.with_model(getattr(editing, edit)(self._model, self.to_dict(), changes)))

    def _track(self, frame: Any, goal: str, targets: Names, *options: Any) -> Any:
        from bayesnet.cases.tracking import read_tracking, track

        return track(self._engine, frame, read_tracking(self._engine, goal, _listed(targets), *options))

    def _target(self, written: Any) -> Any:
        """What an analysis is about; None for the expected utility, the default where there is one."""
        model = self._model
        if written is None and not model.utilities:
            raise BayesNetError("Name the variable to ask about. Only a network with utilities needs none.")
        is_word = model.utilities and isinstance(written, str) and written.lower() == "utility"
        return None if is_word and written not in (*self.variables, *self.utilities) else written

    def _chance(
        self, event: Event, given: Event | None, likelihood: ByName | None, do: ByName | None, exact: bool
    ) -> Chance:
        own = as_findings(self._engine, event, "event")
        engine, evidence = posed(self._engine, given, likelihood, do, keys_of(own))
        return queries.chance(engine, read_event(engine.model, own, "event"), evidence, exact)

    def __reduce__(self) -> tuple[Any, ...]:
        return Network, (self._engine, self._fit_report)

    def __repr__(self) -> str:
        title = f" {printable(self.title)}" if self.title else ""
        return encodable(f"<Network{title}: {listed([*self.variables])}>")

    def _repr_mimebundle_(self, **_options: object) -> dict[str, str]:
        from bayesnet.render.diagram import preview

        return preview(self._drawn)


def _listed(names: Names | None) -> list[Any] | None:
    if isinstance(names, dict):
        raise BayesNetError(f"Expected names of variables, found {quoted(names)}. Pass evidence as given=.")
    return None if names is None else [*names] if is_several(names) else [names]


def _positions(engine: Engine, names: Sequence[Any] | None) -> Sequence[int] | None:
    return None if names is None else engine.model.positions(names)


def engine_of(network: Network) -> Engine:
    """The network's engine, for scenarios and commands. It is not part of the public interface."""
    return network._engine


def load(path: str | PathLike[str]) -> Network:
    """The network in a file of any supported format, gzipped or not. Raises InvalidNetworkError."""
    from bayesnet.formats import read

    return Network(Engine(read(path).model))


def example(name: str) -> Network:
    """The network of a bundled scenario, such as "taxi" or "monty_hall"."""
    from bayesnet.formats.bundled import bundled_path

    return load(bundled_path(name))


def learn(
    frame: Any,
    arrows: str | Iterable[tuple[str, str]] | None = None,
    *,
    target: str | None = None,
    search: str | None = None,
    require: Iterable[tuple[str, str]] = (),
    forbid: Iterable[tuple[str, str]] = (),
    max_parents: int | None = None,
    bins: int | Mapping[str, Any] | None = None,
    weights: Any = None,
    seed: int = 0,
    blank: Any = None,
    ignore: Any = (),
    progress: Progress = unwatched,
    **layout: Any,
) -> Network:
    """A network with its states, arrows and tables from a frame or a file; see its `fit_report`.

    By default it searches for the arrows with the best BIC. They show dependence, not cause. `arrows` may
    instead be pairs, `"naive"` or `"tree"`. `bins` is a count, or a count or edges for each column.
    """
    from bayesnet.cases.fitting import Source
    from bayesnet.learning.learner import Asked, learn

    asked = Asked(arrows, target, search, require, forbid, max_parents, bins, seed)
    return Network(*learn(Source(frame, weights, blank, ignore, progress, layout), asked))


def from_pgmpy(model: Any) -> Network:
    """A pgmpy `DiscreteBayesianNetwork`, with its state names and parent order."""
    from bayesnet.formats import pgmpy

    return Network(Engine(pgmpy.from_pgmpy(model)))
