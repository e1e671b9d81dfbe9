"""Stand-ins for the bars and signs that a terminal without Unicode cannot show."""

import codecs

ERRORS = "bayesnet.plain"

_STAND_INS = {
    **dict.fromkeys("█▉▊▋▌", "#"),
    **dict.fromkeys("▍▎▏", "."),
    "→": "->",
    "…": "...",
    "×": "x",
    "÷": "/",
    "−": "-",
    "–": "-",
    "≈": "~",
    "·": ".",
    "─": "-",
    "│": "|",
}


def _stand_in(error: UnicodeError) -> tuple[str, int]:
    if not isinstance(error, UnicodeEncodeError):
        raise error
    signs = error.object[error.start : error.end]
    return "".join(_STAND_INS.get(sign) or ascii(sign)[1:-1] for sign in signs), error.end


codecs.register_error(ERRORS, _stand_in)
