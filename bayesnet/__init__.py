"""Exact, fast and explained inference in discrete Bayesian networks.

>>> import bayesnet as bn
>>> round(bn.example("taxi").query("Taxi", given={"Witness": "blue"})["blue"], 4)
0.9577
"""

from bayesnet.errors import (
    BayesNetError,
    BayesNetWarning,
    ImpossibleEvidenceError,
    InvalidNetworkError,
    OpenDecisionError,
    TooLargeError,
    UnknownNameError,
)
from bayesnet.inference.results import Assignment, Distribution, Joint, Marginals
from bayesnet.model.variable import Variable
from bayesnet.network import Network, example, from_pgmpy, learn, load
from bayesnet.scenario import Scenario, load_scenario

__version__ = "0.1.0"

__all__ = [
    "Assignment",
    "BayesNetError",
    "BayesNetWarning",
    "Distribution",
    "ImpossibleEvidenceError",
    "InvalidNetworkError",
    "Joint",
    "Marginals",
    "Network",
    "OpenDecisionError",
    "Scenario",
    "TooLargeError",
    "UnknownNameError",
    "Variable",
    "example",
    "from_pgmpy",
    "learn",
    "load",
    "load_scenario",
]
