"""Parser for the original flags. argparse would accept -alph for -alpha and reject -weights 0."""

import math
from argparse import Namespace
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple


class ValueType(NamedTuple):
    description: str
    convert: Callable[[str], Any]
    is_valid: Callable[[Any], bool] = lambda _: True


def make_choice_type(*tokens: str) -> ValueType:
    return ValueType(" or ".join(tokens), str.lower, lambda token: token in tokens)


FILE = ValueType("a file", str, bool)
STRING = ValueType("a string", str)
SWITCH = ValueType("a switch", lambda token: token == "1")
POSITIVE_INTEGER = ValueType("an integer of at least 1", int, lambda number: 1 <= number < 2**63)
NONNEGATIVE_INTEGER = ValueType("an integer of at least 0", int, lambda number: 0 <= number < 2**63)
FRACTION = ValueType("a number from 0 to 1", float, lambda number: 0 <= number <= 1)
NONNEGATIVE_REAL = ValueType("a number of at least 0", float, lambda number: 0 <= number < math.inf)


class Flag(NamedTuple):
    value_type: ValueType
    help_text: str
    default: Any = None


FLAGS = {
    "din": Flag(FILE, "the data"),
    "cin": Flag(FILE, "the codebook to read"),
    "cout": Flag(FILE, "the codebook to write"),
    "dout": Flag(FILE, "the data to write"),
    "cfout": Flag(FILE, "output with one result per row"),
    "topol": Flag(make_choice_type("hexa", "rect"), "the lattice"),
    "neigh": Flag(make_choice_type("bubble", "gaussian"), "the neighborhood"),
    "xdim": Flag(POSITIVE_INTEGER, "columns of units"),
    "ydim": Flag(POSITIVE_INTEGER, "rows of units"),
    "init": Flag(make_choice_type("rand", "lin"), "the initialization method"),
    "rand": Flag(
        NONNEGATIVE_INTEGER, "the seed, or 0 for a new one; training then shuffles the rows once"
    ),
    "rlen": Flag(POSITIVE_INTEGER, "steps"),
    "alpha": Flag(FRACTION, "the initial learning rate; only olvq1 has a default, of 0.3"),
    "alpha_type": Flag(
        make_choice_type("linear", "inverse_t"), "the learning rate schedule", "linear"
    ),
    "radius": Flag(NONNEGATIVE_REAL, "the neighborhood radius, which decreases to 1 in training"),
    "weights": Flag(SWITCH, "use the rows' weight="),
    "fixed": Flag(SWITCH, "use the rows' fixed="),
    "snapinterval": Flag(NONNEGATIVE_INTEGER, "steps between snapshots, or 0 for none"),
    "snapfile": Flag(FILE, "for snapshots, with %d for the step; by default -cout"),
    "qetype": Flag(
        NONNEGATIVE_INTEGER, "0 for the distance to the winner, 1 for the distortion", 0
    ),
    "noskip": Flag(SWITCH, "keep a line for each row that has no values"),
    "numlabs": Flag(NONNEGATIVE_INTEGER, "the maximum number of labels per unit, or 0 for all", 1),
    "noc": Flag(POSITIVE_INTEGER, "vectors in the codebook"),
    "knn": Flag(POSITIVE_INTEGER, "neighbors that vote", 5),
    "type": Flag(ValueType("a string", str.lower), "the program of this family to act as"),
    "win": Flag(FRACTION, "the window, which lvq2 and lvq3 need"),
    "epsilon": Flag(FRACTION, "the rate factor of lvq3 when both nearest vectors are correct"),
    "mask_str": Flag(STRING, "marks a missing value", "x"),
    "buffer": Flag(NONNEGATIVE_INTEGER, "has no effect"),
    "v": Flag(NONNEGATIVE_INTEGER, "0 makes qerror print only the number", 1),
    "help": Flag(SWITCH, "show this text"),
    "version": Flag(SWITCH, "show the version"),
}
COMMON_FLAGS = "[-mask_str] [-buffer] [-v] [-help] [-version]"


class Program:
    """A program's function, its flags (optional ones in brackets) and its default overrides."""

    def __init__(self, run: Callable[..., None], flags: str, **defaults: Any) -> None:
        self.run = run
        tokens = f"{flags} {COMMON_FLAGS}".split()
        self.flags = [token.strip("[-]") for token in tokens]
        self.required = [token[1:] for token in tokens if token.startswith("-")]
        self.defaults = {name: flag.default for name, flag in FLAGS.items()} | defaults


def parse_flags(name: str, program: Program, tokens: Sequence[str]) -> Namespace:
    values: dict[str, Any] = {}
    queue = deque(tokens)
    while queue:
        token = queue.popleft()
        flag = "help" if token in ("-h", "--help") else token.removeprefix("-")
        if flag in ("compress_cmd", "uncompress_cmd"):
            raise ValueError(f"{token} is not supported; names that end in .gz are compressed")
        if flag == token or flag not in program.flags:
            raise ValueError(f"{name} has no flag {token!r}; -help lists its flags")
        if flag in values:
            raise ValueError(f"{token} is given twice")
        value_type = FLAGS[flag].value_type
        if value_type is SWITCH:
            values[flag] = value_type.convert(
                queue.popleft() if queue and queue[0] in ("0", "1") else "1"
            )
        elif not queue or (queue[0].startswith("-") and queue[0][1:] in FLAGS):
            raise ValueError(f"{token} needs {value_type.description}")
        else:
            values[flag] = _parse_value(token, value_type, queue.popleft())
    flags = Namespace(**program.defaults | values)
    if not (flags.help or flags.version):
        require_flags(name, flags, program.required)
    return flags


def require_flags(name: str, flags: Namespace, required: Sequence[str]) -> None:
    if missing_flags := [f"-{flag}" for flag in required if getattr(flags, flag) is None]:
        raise ValueError(f"{name} needs {', '.join(missing_flags)}")


def _parse_value(flag: str, value_type: ValueType, text: str) -> Any:
    try:
        if value_type.is_valid(value := value_type.convert(text)):
            return value
    except ValueError:
        pass
    raise ValueError(f"{flag} must be {value_type.description}, not {text!r}")


def format_usage(name: str, program: Program) -> str:
    required = " ".join(f"-{flag} ..." for flag in program.required)
    lines = [f"usage: somforge pak {name} {required}"]
    for flag in program.flags:
        default = "" if program.defaults[flag] is None else f" (default: {program.defaults[flag]})"
        value_type, help_text, _ = FLAGS[flag]
        lines.append(f"  -{flag:<13}{value_type.description}: {help_text}{default}")
    return "\n".join(lines)
