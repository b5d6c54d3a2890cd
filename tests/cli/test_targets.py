"""Commands on a model file, and the options that come from a problem's fields."""

import gzip

import pytest
from support import gurobi_reading, near, scip_reading

import mkm_models as mkm

MODEL = """Maximize
 gain: 3 flow#1 + 2 x[0] - 4 open + 7 Constant
Subject To
 cap: flow#1 + x[0] <= 4.5
 link: flow#1 - 100 open <= 0
Bounds
 flow#1 <= 2.5
 Constant = 1
 2 <= idle <= 3
Binaries
 open
Generals
 x[0]
End
"""
OPTIMUM = 15

FAMILY = """
from __future__ import annotations
from dataclasses import dataclass
import mkm_models as mkm
from mkm_models import extend

@dataclass(frozen=True, eq=False, repr=False)
class Mine(mkm.SVM):
    name = "mine"
    k: float = extend.parameter(0.5, "a share, where our own k is a count")
    width: float | str | None = None
    centred: bool = True

def build(problem, constants=None):
    raise mkm.InputError(repr((problem.k, problem.width, problem.centred, problem.c)))

extend.register_family(extend.Family(Mine, [extend.Formulation("only", build)]))
"""


@pytest.fixture(autouse=True)
def model_file(tmp_path):
    (tmp_path / "m.lp").write_text(MODEL)


@pytest.mark.parametrize("output", ["answer.json", "answer.sol"])
def test_a_model_file_is_solved_saved_and_checked(cli, tmp_path, output):
    code, found, _ = cli("solve", "m.lp", "--solver", "scip", "-o", output, "--json")
    assert (code, found["status"], found["objective"]) == (0, "optimal", near(OPTIMUM))
    assert found["record"]["values"] == near({"flow#1": 0, "x[0]": 4, "open": 0, "idle": 2})
    assert cli("check", "m.lp", output, "--json")[1]["value"] == near(OPTIMUM)
    (tmp_path / "m.lp").write_text(MODEL.replace("4.5", "3.5"))
    code, said, _ = cli("check", "m.lp", output)
    assert code == 1 and "cap" in said


def test_check_takes_a_solvers_answer_to_the_file_or_to_our_export_of_it(cli, tmp_path):
    (tmp_path / "packed.lp.gz").write_bytes(gzip.compress(MODEL.encode()))
    assert cli("export", "packed.lp.gz", "-o", "copy.lp", "--json")[1]["files"] == ["copy.lp"]
    gurobi_reading("m.lp").write("gurobi.sol")
    scip_reading("copy.lp").writeBestSol("scip.sol")
    for answer in ("gurobi.sol", "scip.sol"):
        code, found, _ = cli("check", "m.lp", answer, "--json")
        assert (code, found["value"]) == (0, near(OPTIMUM))


def test_inspect_and_tighten(cli):
    assert cli("inspect", "m.lp", "--json")[1]["relaxation"] == near(18.4)
    assert cli("export", "m.lp", "--on", "tighten", "-o", "tight.lp")[0] == 0
    assert cli("inspect", "tight.lp", "--json")[1]["relaxation"] < 16.5
    assert scip_reading("tight.lp").getObjVal() == near(OPTIMUM)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("solve m.lp wine", "holds its own data"),
        ("solve m.lp --c 2", "--c needs MODEL DATA"),
        ("solve m.lp --scale standard", "--scale needs MODEL DATA"),
        ("solve m.lp --plot p.png", "--plot"),
        ("solve m.lp -o m.lp", "one of this command's inputs"),
        ("solve m.lp --option a=1 --option a=2", "twice"),
        ("solve m.lp --on start --off start", "both --on and --off"),
        ("solve gone.lp", "No such file"),
        ("solve svm", "needs DATA"),
        ("export m.lp -o m.mps --formulation paper", "--formulation needs MODEL DATA"),
        ("check m.lp", "nothing to check"),
        ("verify m.lp", "cannot take a model file"),
        ("instances --size 9", "for --generate"),
        ("solve mine iris --plugin gone.py --width 3", "no such file"),
    ],
)
def test_what_does_not_go_together_is_refused(cli, tmp_path, arguments, message):
    code, found, _ = cli(*arguments.split(), "--json")
    assert code == 2 and message in found["error"] and (tmp_path / "m.lp").read_text() == MODEL


def test_a_familys_fields_are_its_options(cli, tmp_path):
    (tmp_path / "mine.py").write_text(FAMILY)
    start = ["inspect", "--plugin", "mine.py", "mine", "iris"]
    assert "(0.25, 3, False, 2.0)" in cli(*start, "--k", 0.25, "--width", 3, "--no-centred", "--c", 2)[2]
    assert "(0.5, 'auto', True, 1.0)" in cli(*start, "--width", "auto")[2]
    assert "A share," in cli(*start, "--help")[1]
    assert "svm has no option --width" in cli("inspect", "svm", "iris", "--plugin=mine.py", "--width", 1)[2]


def test_help_has_groups_plain_flags_and_a_text_for_every_field(cli):
    from mkm_models.cli.app import COMMANDS

    overview = cli("--help")[1]
    assert all(group in overview for group in COMMANDS) and "bool" not in overview
    for function in (function for functions in COMMANDS.values() for function in functions):
        text = cli(function.__name__, "--help")[1]
        assert "bool" not in text and "The parameter" not in text and "--json" in text
    assert mkm.__version__ in cli("--version")[1]
