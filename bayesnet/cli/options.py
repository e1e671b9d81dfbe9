"""What the commands share: opening FILE, reading evidence from flags, guarding inputs, and printing JSON.

A command stacks the decorators above a function that takes `net` and, if it wants them, the rest:

    @click.command(cls=NetworkCommand)  # FILE, --set, --memory-limit, --work-limit -> net
    @evidence_options                   # --given, --likelihood, --do -> evidence, as keywords for net
    @exact_option                       # -> exact
    @json_option                        # -> as_json
    def command(net, evidence, exact, as_json): ...
"""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import click

from bayesnet.display import printable, quoted
from bayesnet.errors import BayesNetError, UnknownNameError
from bayesnet.formats.bundled import resolve
from bayesnet.language.expressions.syntax import NAME
from bayesnet.language.posing import as_mapping
from bayesnet.model.graph import Model
from bayesnet.model.time import DRAWN_STEPS, needs_steps
from bayesnet.model.variable import Variable
from bayesnet.network import Network, engine_of, load
from bayesnet.outputs import AnyPath, protect_inputs
from bayesnet.tabular import plain

Command = Callable[..., Any]

# A sign or word that a mistyped NAME=STATE would not have. In Age=<5, the < belongs to the state.
_EXPRESSION = re.compile(r"==|!=|[≠≤≥]|^[^=]*[<>(]|^[^=]*\b(and|or|not|in)\b[^=]*$", re.IGNORECASE)
# Beside NAME=STATE, people write = for == in expressions too.
_LONE_EQUALS = re.compile(r"""(?P<quoted>'[^']*'|"[^"]*"|`[^`]*`)|(?<![<>=!])=(?![<>=])""")
_ARITHMETIC = re.compile(r"[-+*/%]")

variables_argument = click.argument("variables", nargs=-1, metavar="[VARIABLE]...")
exact_option = click.option("--exact", is_flag=True, help="Compute in fractions, with no rounding.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON in place of text.")
recall_option = click.option(
    "--recall/--no-recall",
    default=True,
    help="Whether each decision remembers what earlier ones knew and did. Default: it does.",
)
set_option = click.option(
    "--set", "settings", multiple=True, metavar="NAME=VALUE", help="Change a parameter: accuracy=70%."
)
_memory_option = click.option("--memory-limit", metavar="SIZE", help="The most memory for one answer: 8GiB.")
_work_option = click.option(
    "--work-limit", type=float, metavar="COUNT", help="The most multiply-adds for one answer: 1e13."
)


unroll_option = click.option(
    "--unroll", type=click.IntRange(1), metavar="STEPS", help="Unroll a temporal network: Rain_1, Rain_2…"
)


def limit_options(command: Command) -> Command:
    """Adds `memory_limit` and `work_limit`, for `adjusted`."""
    return _memory_option(_work_option(command))


class NetworkCommand(click.Command):
    """A command that turns FILE, --set, --unroll and the limits into its function's argument `net`."""

    callback: Command

    def __init__(self, **attributes: Any) -> None:
        super().__init__(**attributes)
        self.params.insert(0, click.Argument(["file"]))
        unrolling = () if self.name == "track" else (unroll_option,)
        for add_option in (set_option, *unrolling, _memory_option, _work_option):
            add_option(self)

    def open_network(self, ctx: click.Context, file: str) -> Network:
        return load(resolve(file))

    def invoke(self, ctx: click.Context) -> Any:
        rest = dict(ctx.params)
        net = self.open_network(ctx, rest.pop("file"))
        net = adjusted(net, rest.pop("settings"), rest.pop("memory_limit"), rest.pop("work_limit"))
        steps = rest.pop("unroll", None) or (self.name == "draw" and net.is_temporal and DRAWN_STEPS)
        net = net.unroll(steps) if steps else net
        return ctx.invoke(self.callback, net=net, **rest)


def evidence_options(command: Command) -> Command:
    """Turns --given, --likelihood and --do into `evidence`, the keyword arguments of any query."""

    @click.option(
        "--given",
        "-g",
        multiple=True,
        metavar="NAME=STATE",
        help="An observation: Host=B. Car=A,C says it is one of those. Or an event: 'Sum > 8'.",
    )
    @click.option(
        "--likelihood",
        multiple=True,
        metavar="NAME=WEIGHTS",
        help="An uncertain observation: Test=positive:0.8,negative:0.2.",
    )
    @click.option(
        "--do",
        multiple=True,
        metavar="NAME=STATE",
        help="An intervention: Strategy=switch. Jam=yes:0.75,no:0.25 sets a distribution.",
    )
    @functools.wraps(command)
    def with_evidence(net: Network, **rest: Any) -> Any:
        evidence = {
            kind: read_pairs(net, rest.pop(kind), f"--{kind}") for kind in ("given", "likelihood", "do")
        }
        return command(net=net, evidence=evidence, **rest)

    return with_evidence


def adjusted(
    net: Network,
    settings: Iterable[str] = (),
    memory_limit: str | None = None,
    work_limit: float | None = None,
) -> Network:
    """The network under --set, --memory-limit and --work-limit."""
    values: dict[str, str] = {}
    for setting in settings:
        name, sign, value = (part.strip() for part in setting.partition("="))
        if not sign:
            raise BayesNetError(f"--set {quoted(setting)} has no value. Write NAME=VALUE, like accuracy=70%.")
        if values.setdefault(name, value) != value:
            raise BayesNetError(f"--set names {quoted(name)} twice. Keep one.")
    if values:
        net = net.with_parameters(values)
    if memory_limit is None and work_limit is None:
        return net
    return net.with_limits(memory=memory_limit, work=work_limit)


def protect(outputs: Iterable[AnyPath], *inputs: AnyPath) -> None:
    """Refuse an output that would replace the running command's network files, or one of `inputs`."""
    arguments = click.get_current_context().params
    networks = arguments.get("files") or [arguments["file"]]
    protect_inputs(outputs, [*map(resolve, networks), *inputs])


def read_pairs(net: Network, texts: Iterable[str], flag: str) -> dict[str, Any]:
    """The `NAME=VALUE` texts of a flag as a mapping. Names and states may contain = and commas.

    A value is one or more states, except that --likelihood takes weights, and --do and --had either.
    Where states are wanted, a text that is no such pair is an expression that holds, or a yes/no name.
    """
    read = _READERS.get(flag, _states)
    model = engine_of(net).model
    if model.time and texts and flag != "--do":
        raise needs_steps()
    found: dict[str, Any] = {}
    for text in texts:
        splits = [(text[: sign.start()], text[sign.end() :]) for sign in re.finditer("=", text)]
        known = [split for split in splits if model.labels.find(split[0]) is not None] or splits[:1]
        readings, errors = [], []
        for name, value in known:
            try:
                variable = model.variables[model.position(name)]
                readings.append((variable.name, read(variable, value)))
            except BayesNetError as error:
                errors.append(error)
        if not readings and read is _states and _is_event(model, text):
            compared = _LONE_EQUALS.sub(lambda found: found["quoted"] or "==", text)
            name, _, value = text.partition("=")
            if model.utility(name) and "," in value:  # any of these amounts, as for states
                compared = f"{name} in [{value}]"
            readings = [*as_mapping(model, compared, flag).items()]
        if not readings:
            raise _unread(model, text, flag, errors)
        if len(readings) > 1:
            names = " or ".join(quoted(name) for name, _ in readings)
            raise BayesNetError(f"{flag} {quoted(text)} could be about {names}. Rename one of them.")
        name, value = readings[0]
        if found.setdefault(name, value) != value:
            either = "; NAME=A,B allows either state" if read is _states else ""
            raise BayesNetError(f"{flag} names {quoted(name)} twice. Keep one{either}.")
    return found


def _is_event(model: Model, text: str) -> bool:
    """Whether a text that is no NAME=STATE was meant as an expression, and is not just mistyped."""
    if (position := model.labels.find(text)) is not None:
        return model.variables[position].domain.find("yes") is not None
    if _EXPRESSION.search(text):
        return True
    name, _, value = text.partition("=")
    if model.utility(name):
        return bool(value)
    if model.labels.find(name) is None:  # Die_1+Die_2=7
        return bool(_ARITHMETIC.search(name)) and _mentions_a_variable(model, name)
    # Die_1=Die_2, or Die_1=6 or Die_2=6. In A=yes,B=no or "A=yes B=no", a flag is missing.
    is_run_on = re.search(r",|\S\s+\w+=", value) and not re.search(r"\b(and|or)\b", value)
    return not is_run_on and _mentions_a_variable(model, value)


def _mentions_a_variable(model: Model, text: str) -> bool:
    return any(word in model.labels.positions for word in NAME.findall(text))


def _unread(model: Model, text: str, flag: str, errors: Sequence[BayesNetError]) -> BayesNetError:
    """The error for a text that is neither a pair nor an event. `errors` are from reading it as a pair."""
    name, takes_events = text.partition("=")[0], flag not in _READERS
    if not takes_events and model.labels.find(name) is None and re.search("[<>!≠≤≥]", name):
        return BayesNetError(f"{flag} takes no expression, such as {quoted(text)}. Name one variable.")
    if errors:
        return errors[0]
    remedy = "Write it like Witness=blue" + ", or like 'Sum > 8', with the quotes" * takes_events
    near = model.unknown(text).suggestions if model.labels.find(text) is None else ()
    hint = f" Did you mean {quoted(near[0])}?" if near else ""
    return BayesNetError(f"{flag} {quoted(text)} has no = sign.{hint} {remedy}.")


def _states(variable: Variable, text: str) -> str | list[str]:
    """One state, or several between commas. The longest run of parts that is a state is taken as one."""
    parts, states = text.split(","), []
    if variable.domain.bins and re.fullmatch(r"[\d\s.+-]+,[\d\s.,]+", text):
        raise BayesNetError(f"{quoted(text)} has a comma. Write a number like 1200.5, with no other mark.")
    longest = 1 + max(state.count(",") for state in variable.states)
    while parts:
        ends = range(min(len(parts), longest), 0, -1)
        end = next((end for end in ends if variable.domain.find(",".join(parts[:end])) is not None), 1)
        try:
            states.append(variable.states[variable.state(",".join(parts[:end]))])
        except UnknownNameError as error:
            if states and "=" in parts[0]:
                error.remedy = "Repeat the flag for each variable."
            raise
        del parts[:end]
    return states[0] if len(states) == 1 else states


def _forced(variable: Variable, text: str, flag: str = "--do") -> str | list[str] | dict[str, str]:
    """The value of --do or --had. States are tried before weights, since a state's name may hold a colon."""
    try:
        return _states(variable, text)
    except UnknownNameError as error:
        if re.search(":|^[^,]*=", text):
            return _weights(variable, text, flag)
        if "," in text and "=" not in text:
            error.remedy = f"For a distribution, write STATE:PROBABILITY for each state. {error.remedy}"
        raise


def _weights(variable: Variable, text: str, flag: str = "--likelihood") -> dict[str, str] | list[str]:
    """`positive:0.8,negative:0.2`, also with = for :, or the weights alone in the order of states."""
    if not re.search("[:=]", text):
        return text.split(",")
    weights: dict[str, str] = {}
    pending: list[str] = []
    for part in text.split(","):
        pending.append(part)
        pair = re.fullmatch(r"(.*)[:=]([^:=]*)", ",".join(pending), re.DOTALL)
        if pair and (state := variable.domain.find(pair[1])) is not None:
            if variable.states[state] in weights:
                raise BayesNetError(f"{flag} weighs {quoted(variable.states[state])} twice. Keep one.")
            weights[variable.states[state]] = pair[2]
            pending.clear()
    if pending:
        error = variable.domain.unknown(
            re.split("[:=]", pending[0])[0], f"a state of {quoted(variable.name)}"
        )
        raise BayesNetError(
            f"{flag} cannot read {quoted(','.join(pending))}. Write STATE:WEIGHT for each state, "
            f"with commas between them and a point in decimals. {error.remedy}"
        )
    return weights


_READERS: dict[str, Callable[[Variable, str], Any]] = {
    "--likelihood": _weights,
    "--do": _forced,
    "--had": functools.partial(_forced, flag="--had"),
}


def deliver(answer: str | dict[str, Any], pictures: Sequence[tuple[str, Any]] = ()) -> None:
    """Save the pictures, once all their names are known to be good, and print the answer."""
    named = dict(pictures)
    if len(named) < len(pictures):
        raise BayesNetError("Two pictures would be written to one file. Give each its own name.")
    protect(named)
    for path, picture in named.items():
        picture.format_of(path)
    for path, picture in named.items():
        picture.save(path)
    if isinstance(answer, str):
        click.echo(answer)
    else:
        print_json(answer)
    for path in named:
        click.echo(f"Wrote {printable(path)}", err=not isinstance(answer, str))


def print_json(data: Any) -> None:
    click.echo(json_text(data))


def json_text(data: Any) -> str:
    """Strict JSON: Fractions become floats, and NaN and the infinities become null."""
    import json

    return json.dumps(plain(data), indent=2, allow_nan=False)
