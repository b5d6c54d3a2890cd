"""The certificate of every method: it is small, it checks, damage to it shows, and those of a release still open."""

import gzip
import json
import math
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from small_trees import OTHERS, TREES, assert_proven, case, marked, opened, shorten_jobs
from support import ROOT, near

import mkm_models as mkm
from mkm_models.methods.driver.certificate import CertificateWriter

RELEASED = Path(__file__).with_name("released")
HEAD_BYTES = 1000


@pytest.fixture(scope="module")
def certificate_of(tmp_path_factory):
    folder = tmp_path_factory.mktemp("certificates")

    def made_once(kind):
        problem, method, plain = case(kind)
        if not (folder / kind).exists():
            found = mkm.solve(problem, method=method, certificate=folder / kind)
            assert_proven(problem, found, folder / kind, plain.objective)
        return folder / kind

    return made_once


def causes(problem, record, path):
    """Why the check of this record fails. The file is plain JSON, as an editor would leave it."""
    path.write_text(json.dumps(record))
    return " ".join(f"{check.name}: {check.detail}" for check in mkm.check(problem, certificate=path).failed)


@pytest.mark.parametrize("kind", marked(TREES))
def test_threads_give_the_same_optimum_and_a_certificate(kind, monkeypatch, tmp_path):
    problem, method, plain = case(kind)
    again = mkm.solve(problem, method=method)
    assert (again.nodes, again.bound) == (plain.nodes, plain.bound)
    shorten_jobs(monkeypatch)
    found = mkm.solve(problem, method=method, threads=3, certificate=tmp_path / "c.json")
    assert_proven(problem, found, tmp_path / "c.json", plain.objective)


def vectors_in(node):
    return [part["multipliers"] for part in [node, *node.get("cores", ())] if any(part.get("multipliers", ()))]


@pytest.mark.parametrize("kind", marked(TREES))
def test_a_multiplier_takes_a_few_bytes_with_all_that_goes_with_it(kind, certificate_of):
    path = certificate_of(kind)
    multipliers = sum(len(vector) for node in opened(path)["tree"] for vector in vectors_in(node))
    assert multipliers > 300 and path.stat().st_size < HEAD_BYTES + (9 if kind == "cuts" else 2.5) * multipliers


@pytest.mark.parametrize("damage", ["zeroed", "negated", "dropped", "another point"])
@pytest.mark.parametrize("kind", marked(TREES | OTHERS))
def test_seeded_damage_is_rejected(kind, damage, certificate_of, tmp_path):
    problem = case(kind)[0]
    rng = np.random.default_rng(0)
    record = opened(certificate_of(kind))
    assert (record["kind"], record["version"]) == (kind.split(",")[0], 3)
    tree = record["tree"]
    if damage == "dropped":
        leaves = [node for node in tree if node.get("leaf") or not {"point", "side", "low"} & node.keys()]
        tree.remove(leaves[rng.integers(len(leaves))])
    elif damage == "another point":
        point = case(kind)[2].point
        worse = mkm.Point(0.9 * point.weights, point.bias, point.labels)
        record["point"] = {"weights": worse.weights.tolist(), "bias": worse.bias, "labels": record["point"]["labels"]}
        record["objective"] = problem.objective(worse)
    else:  # a leaf may have room to spare, so several are damaged
        holders = [node for node in tree if vectors_in(node)]
        for place in rng.permutation(len(holders))[: len(holders) if kind == "cuts" else 10]:
            for vector in vectors_in(holders[place]):
                vector[:] = [-value * (damage == "negated") for value in vector]
    assert causes(problem, record, tmp_path / "c.json")


def _leaves(record):
    return [node for node in record["tree"] if node.get("multipliers")]


@pytest.mark.parametrize("instance", ["moons", "s3vm-wdbc-50-50"])
@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (lambda r: r["tree"].remove(_leaves(r)[2]), [], "a leaf is missing"),
        (lambda r: r["tree"].pop(), [], "a leaf is missing"),
        (lambda r: _leaves(r)[3].update(value=1e9), [], "its multipliers give"),
        (lambda r: _leaves(r)[3].update(exponent=-60), [], "must reach the objective"),
        (lambda r: _leaves(r)[0]["multipliers"].__setitem__(0, 1e15), [], "outside its box"),
        (lambda r: _leaves(r)[0].update(points=[], multipliers=[]), [], "must reach the objective"),
        (lambda r: _leaves(r)[0].pop("multipliers"), [], "claims to break the balance"),
        (lambda r: None, ["--scale", "standard"], "other rows, labels or scaling"),
        (lambda r: None, ["C", 3], "the certificate was made for c"),
    ],
)
def test_a_false_certificate_fails_and_says_why(cli, tmp_path, instance, change, options, cause):
    problem = [mkm.instances()[instance].model, instance]
    assert cli("solve", *problem, "--certificate", "c.json")[0] == 0
    assert cli("check", *problem, "--certificate", "c.json", "--json")[1]["status"] == "optimal"
    record = opened(tmp_path / "c.json")
    change(record)
    (tmp_path / "c.json").write_text(json.dumps(record))
    options = [{"C": "--c" if problem[0] == "mmc" else "--c1"}.get(word, word) for word in options]
    code, found, _ = cli("check", *problem, "--certificate", "c.json", *options, "--json")
    assert code == 1 and cause in " ".join(check["detail"] for check in found["checks"] if not check["ok"])


def test_a_branch_cannot_trim_more_off_its_box_than_its_multipliers_prove(certificate_of, tmp_path):
    record = opened(certificate_of("boxes"))
    root = record["tree"][0]
    size = len(record["low"])
    root |= {"trim": [7] * size + [0] * size, "points": [], "multipliers": []}
    record["tree"][1:] = [{"points": [], "multipliers": []}] * 2
    assert "must reach the objective" in causes(case("boxes")[0], record, tmp_path / "c.json")


@pytest.mark.parametrize(
    "damage",
    [
        lambda raw: raw[: len(raw) // 2],
        lambda raw: raw[:-3],
        lambda raw: raw[: len(raw) // 2] + bytes([raw[len(raw) // 2] ^ 4]) + raw[len(raw) // 2 + 1 :],
        lambda raw: raw + raw,
        lambda raw: gzip.compress(gzip.decompress(raw)[:-4]),
    ],
)
def test_damage_to_the_compressed_file_is_named(damage, certificate_of, tmp_path):
    (tmp_path / "c.json").write_bytes(damage(certificate_of("labels").read_bytes()))
    with pytest.raises(mkm.InputError, match="is damaged"):
        mkm.check(case("labels")[0], certificate=tmp_path / "c.json")


def test_at_the_size_limit_writing_stops_and_the_answer_is_kept(certificate_of, monkeypatch, tmp_path):
    problem, method, plain = case("boxes")
    most = certificate_of("boxes").stat().st_size // 3
    shorten_jobs(monkeypatch)
    monkeypatch.setenv("MKM_MAX_CERTIFICATE", str(most))
    sizes = []
    add = CertificateWriter.add
    pieces = tmp_path / "p.json.leaves"
    monkeypatch.setattr(CertificateWriter, "add", lambda *given: (add(*given), sizes.append(pieces.stat().st_size)))
    (tmp_path / "c.json").write_text("an earlier proof")
    found = mkm.solve(problem, method=method, certificate=tmp_path / "c.json", checkpoint=tmp_path / "p.json")
    assert (found.status, found.objective) == ("optimal", near(plain.objective))
    assert "MKM_MAX_CERTIFICATE" in found.warnings[-1] and (tmp_path / "c.json").read_text() == "an earlier proof"
    assert most / 2 < max(sizes) <= most
    assert json.loads((tmp_path / "p.json").read_text())["searches"][0]["progress"]["finished"]


@pytest.mark.parametrize("seed", range(10))
def test_rounded_multipliers_hold_at_any_scale(seed, tmp_path):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(14, 2)) * rng.choice([0.01, 1, 50])
    y = [0, 1] * 7
    weights = rng.choice([0.3, 1, 7], 14)
    c = float(rng.choice([1e-2, 1, 100]))
    labelled = mkm.from_arrays(x, y, sample_weight=weights)
    partly = mkm.from_arrays(x, y[:6] + [None] * 8, sample_weight=weights)
    robust = mkm.RSVM(labelled, c, ["step", "ramp"][seed % 2])
    for problem, method in (
        (robust, "cores"),
        (robust, "boxes"),
        (mkm.S3VM(partly, c, c / 3), "boxes"),
        (mkm.S3VM(partly, c, c / 3), "search"),
        (mkm.SMKM(partly, 0.1, k=2 + seed % 3), "search"),
    ):
        found = mkm.solve(problem, method=method, certificate=tmp_path / "c.json")
        assert_proven(problem, found, tmp_path / "c.json", mkm.solve(problem, method=method).objective)


def _rounded_noise(rows, labelled, features=2):
    x = np.round(np.random.default_rng(0).normal(size=(rows, features)), 2)
    return mkm.from_arrays(x, [0, 1] * (labelled // 2) + [None] * (rows - labelled))


OF_THE_RELEASE = {
    "labels": lambda: mkm.S3VM(_rounded_noise(12, 4), balance=2, links=[(5, 6, "same")]),
    "worst": lambda: mkm.SMKM(_rounded_noise(10, 4), 0.4, k=2),
    "cuts": lambda: mkm.L2S3VM(_rounded_noise(7, 2), 1, 2, gamma=0.3),
    "boxes": lambda: mkm.RSVM(_rounded_noise(10, 10, 1), 1, "step"),
    "cores": lambda: mkm.RSVM(_rounded_noise(10, 10), 10, "step"),
    "dual": lambda: mkm.NMKM(_rounded_noise(10, 10), 4),
    "pairs": lambda: mkm.MMC(_rounded_noise(8, 0), 0.01),
}


@pytest.mark.parametrize("kind", OF_THE_RELEASE)
def test_a_certificate_of_release_0_2_still_checks(kind):
    report = mkm.check(OF_THE_RELEASE[kind](), certificate=RELEASED / f"{kind}.certificate.json")
    assert report.ok, report.failed


def test_a_certificate_of_the_first_release_still_checks():
    path = ROOT / "tests/fixtures/released/mmc-circles-12.certificate.json"
    assert mkm.check(mkm.problem_of("mmc-circles-12"), certificate=path).ok


def test_a_checkpoint_of_release_0_2_goes_on_to_a_certificate(tmp_path):
    for path in RELEASED.glob("labels.checkpoint.*"):
        shutil.copy(path, tmp_path)
    checkpoint = tmp_path / "labels.checkpoint.json"
    before = json.loads(checkpoint.read_text())
    assert before["version"] == 1 and before["open"] and math.isfinite(float(before["floor"]))
    problem = OF_THE_RELEASE["labels"]()
    found = mkm.solve(problem, checkpoint=checkpoint, certificate=tmp_path / "c.json")
    assert_proven(problem, found, tmp_path / "c.json", mkm.solve(problem).objective)
    leaves = [node for node in opened(tmp_path / "c.json")["tree"] if "multipliers" in node]
    assert {"value" in leaf for leaf in leaves} == {True, False}  # the release's leaves, and new ones


@pytest.mark.slow
def test_checking_and_the_other_commands_load_no_search(tmp_path):
    mkm.solve(mkm.problem_of("moons"), certificate=tmp_path / "c.json")
    program = (
        "import sys, mkm_models as mkm; assert mkm.check(mkm.problem_of('moons'), certificate='c.json').ok; "
        "mkm.solve(mkm.problem_of('wine')); mkm.build(mkm.problem_of('moons'), 'compact'); "
        "assert not {'numba', 'mkm_models.methods.labels.search', 'pyscipopt', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
