"""Reading the results of tracking again, to chart them."""

from __future__ import annotations

from itertools import chain
from typing import Any

import numpy as np

from bayesnet.cases.matching import texts
from bayesnet.cases.scoring import result_names
from bayesnet.cases.steps import numbered_sequences
from bayesnet.data.dataset import joined
from bayesnet.data.options import TEXT_MARK, Options
from bayesnet.data.reading import read_tables
from bayesnet.display import quoted
from bayesnet.errors import BayesNetError
from bayesnet.model.graph import Model
from bayesnet.model.labels import Labels
from bayesnet.progress import unwatched
from bayesnet.render.charts import Chart
from bayesnet.render.timeline import MOST_SEQUENCES, timeline


def chart(model: Model, results: Any, target: str, by: Any) -> Chart:
    """From a frame or a file that has the target's posteriors."""
    position = model.position(target)
    *wanted, _ = result_names(model, [position])
    tables = read_tables(results, Options(Labels(()), (), "keep"), [], unwatched)
    first = next(tables)
    names = Labels(str(name).removeprefix(TEXT_MARK) for name in first.names + first.index_names)
    if missing := [name for name in wanted if name not in names.positions]:
        raise BayesNetError(
            f"The table has no column {quoted(missing[0])}. Chart what filter, smooth or forecast gave "
            f"for the target {quoted(model.labels.names[position])}."
        )
    keys = dict.fromkeys(
        [names.position(name, "a column to separate sequences by") for name in texts(by)], ()
    )
    parts, labels = [], []
    for table in chain([first], tables):
        parts.append(np.array([table.numbers(names.positions[name]) for name in wanted], np.float32))
        labels.append(table.dataset(keys))
    if not (chances := np.concatenate(parts, axis=1)).size:
        raise BayesNetError("There is no step to chart. Give a table that has some rows.")
    if not keys:
        return timeline(model.variables[position], {"": chances}, "")
    numbers, shown = numbered_sequences(found := joined(labels)), {}
    for number in range(min(count := int(numbers.max()) + 1, MOST_SEQUENCES)):
        row = int((rows := numbers == number).argmax())
        cells = zip(found.names, found.states, found.codes, strict=True)
        shown[", ".join(f"{name} = {states[codes[row]]}" for name, states, codes in cells)] = chances[:, rows]
    note = f"the first {len(shown)} of {count:,} sequences" * (count > len(shown))
    return timeline(model.variables[position], shown, note)
