"""``somforge pak PROGRAM -flag ...``: the programs of SOM_PAK and LVQ_PAK."""

import sys
import warnings
from argparse import Namespace

import somforge as sf
from somforge.cli.commands.pak import lvq_programs, som_programs
from somforge.cli.commands.pak.files import ProgramFiles
from somforge.cli.commands.pak.flags import Program, format_usage, parse_flags

TRAINING_FLAGS = "[-alpha_type] [-rand] [-snapinterval] [-snapfile]"
MAP_INIT_FLAGS = "-din -cout -topol -neigh -xdim -ydim [-init] [-rand]"
LVQ_INIT_FLAGS = "-din -cout -noc [-knn] [-type] [-rand]"
LVQ_TRAINING_FLAGS = f"-din -cin -cout -rlen [-alpha] [-win] [-epsilon] [-type] {TRAINING_FLAGS}"

PROGRAMS = {
    "randinit": Program(som_programs.initialize, MAP_INIT_FLAGS, init="rand"),
    "lininit": Program(som_programs.initialize, MAP_INIT_FLAGS, init="lin"),
    "mapinit": Program(som_programs.initialize, MAP_INIT_FLAGS),
    "vsom": Program(
        som_programs.vsom,
        f"-din -cin -cout -rlen -alpha -radius [-weights] [-fixed] {TRAINING_FLAGS}",
    ),
    "qerror": Program(som_programs.qerror, "-din -cin [-qetype] [-radius]", radius=1),
    "visual": Program(som_programs.visual, "-din -cin -dout [-noskip]"),
    "vcal": Program(som_programs.vcal, "-din -cin -cout [-numlabs]"),
    "eveninit": Program(lvq_programs.initialize, LVQ_INIT_FLAGS, type="eveninit"),
    "propinit": Program(lvq_programs.initialize, LVQ_INIT_FLAGS, type="propinit"),
    "mindist": Program(lvq_programs.mindist, "-cin [-din]"),
    "balance": Program(lvq_programs.balance, "-din -cin -cout [-knn] [-rand]"),
    **{
        rule: Program(lvq_programs.train, LVQ_TRAINING_FLAGS, type=rule)
        for rule in lvq_programs.RULES
    },
    "lvqtrain": Program(lvq_programs.train, LVQ_TRAINING_FLAGS),
    "accuracy": Program(lvq_programs.accuracy, "-din -cin [-cfout]", knn=1),
    "knntest": Program(lvq_programs.accuracy, "-din -cin [-knn]"),
    "classify": Program(lvq_programs.classify, "-din -cin -dout [-cfout]"),
    "cmatr": Program(lvq_programs.cmatr, "-din -cin [-cfout]", knn=1),
}

UNSUPPORTED_PROGRAMS = {
    **dict.fromkeys(["umat", "planes", "sammon"], "somforge report draws a map"),
    "vfind": "run randinit, vsom and qerror in a loop over -rand",
}


def run(args: Namespace) -> None:
    name = args.program
    if name in UNSUPPORTED_PROGRAMS:
        raise ValueError(f"{name} is not provided; {UNSUPPORTED_PROGRAMS[name]}")
    if name not in PROGRAMS:
        raise ValueError(f"there is no program {name!r}; expected one of {', '.join(PROGRAMS)}")
    program = PROGRAMS[name]
    flags = parse_flags(name, program, args.flags)
    if flags.help:
        print(format_usage(name, program))
    elif flags.version:
        print(f"somforge {sf.__version__}")
    else:
        with warnings.catch_warnings(record=True) as caught_warnings:
            warnings.simplefilter("always", UserWarning)
            program.run(flags, ProgramFiles(flags))
        for warning in dict.fromkeys(str(warning.message) for warning in caught_warnings):
            print(f"somforge pak: warning: {warning}", file=sys.stderr)
