"""Lemma 2 on anyone's solved model that holds the public block."""

import numpy as np
import pyomo.environ as pyo

from ..blocks import RankedRange, SumLargest
from ..blocks.aliases import Component
from ..blocks.largest import weights_of
from ..core.formulation import Model
from ..limits import DEFAULT_GAP
from ..methods.losses import theta
from ..standard import Form, extract
from .report import Report

SAME_TOTAL = 2 * DEFAULT_GAP  # a solver may leave the total above the sorted sum by its gap


class _Uses:
    """Where a block's total goes. An equation such as `risk == total` hands it on to the other variable."""

    def __init__(self, form: Form, block: Component) -> None:
        self.form = form
        self.columns = form.matrix.tocsc()
        self.own = {form.column[id(v)] for v in (block.s, *block.u.values()) if id(v) in form.column}
        self.seen = {
            at for at, row in enumerate(form.rows) if row.parent_block() is block and "cover" in row.local_name
        }
        self.wrong: list[str] = []
        self.unclear: list[str] = []
        self.minimised = False
        self.bounded = False
        first_excess = next(iter(block.u.values()))
        start = form.column.get(id(first_excess))
        if start is not None:
            self._follow(start, 1.0, self.own)

    def _follow(self, column: int, sign: float, carried: set[int]) -> None:
        """`sign` says which way this column moves when the total rises."""
        form = self.form
        push = sign * form.sense * form.cost[column]
        if push < 0:
            self.wrong.append(f"{form.objective.name} maximises it")
        self.minimised |= push > 0
        if column not in self.own:
            near, far = (form.lower, form.upper)[:: int(np.sign(sign))]
            self.bounded |= bool(np.isfinite(far[column]))
            if np.isfinite(near[column]):
                self.unclear.append(f"the bound on {form.variables[column].name}")
        if any(column in terms.i or column in terms.j for terms in form.quadratic.values()) or form.nonlinear:
            self.unclear.append("a nonlinear term")
        entries = self.columns[:, [column]].tocoo()
        for row, coefficient in zip(entries.row.tolist(), (sign * entries.data).tolist()):
            if row in self.seen:
                continue
            self.seen.add(row)
            others = [(at, value) for at, value in zip(*form.linear_terms(row)) if at not in carried]
            if form.row_lower[row] == form.row_upper[row] and others:
                if len(others) == 1:
                    self._follow(others[0][0], -coefficient / others[0][1], {others[0][0]})
                else:
                    self.unclear.append(form.rows[row].name)
            elif np.isfinite(form.row_lower[row] if coefficient > 0 else form.row_upper[row]):
                self.wrong.append(f"{form.rows[row].name} bounds it from below")
            else:
                self.bounded = True


def block_losses(block: Component) -> np.ndarray | None:
    families = [block.loss, *([block.floor] if hasattr(block, "floor") else [])]
    found = [[pyo.value(loss, exception=False) for loss in family.values()] for family in families]
    return None if any(None in row for row in found) else np.max(np.array(found, dtype=float), axis=0)


def verify_block(model: Model) -> Report:
    """Check each `sum_largest` or `ranked_range` block of a solved model against sorting.

    Args:
        model: A Pyomo model whose variables hold a solution.

    Returns:
        A report of whether each block is used in a direction where Lemma 2 holds, and has the sorted sum as its total.
    """
    report = Report()
    form = extract(model)
    blocks = [block for block in model.block_data_objects(active=True) if isinstance(block, SumLargest)]
    if not blocks:
        report.add("a block to check", False, detail="the model has no active block from sum_largest")
    for block in blocks:
        uses = _Uses(form, block)
        name = f"{block.name}: direction"
        if uses.wrong:
            report.add(
                name, False, detail=f"{uses.wrong[0]}; Lemma 2 holds only if it is minimised or bounded from above"
            )
        elif uses.unclear:
            report.skip(name, f"cannot tell which way {uses.unclear[0]} pushes it")
        elif uses.minimised or uses.bounded:
            report.add(name, True, detail="minimised (Eq. 14)" if uses.minimised else "bounded from above (Eq. 16)")
        else:
            report.add(name, False, detail="nothing minimises it or bounds it from above")
        losses = block_losses(block)
        total = pyo.value(block.total, exception=False)
        if losses is None or total is None:
            report.add(f"{block.name}: value", False, detail="its variables have no values; solve the model first")
            continue
        k = int(pyo.value(block.k))
        owner = block.parent_block()
        true = float(theta(losses, k, weights_of(block)))
        what = "the K largest"
        if isinstance(owner, RankedRange):  # judged by its own losses, so that too small a `big` shows
            ranked = sorted((pyo.value(loss) for loss in owner.loss.values()), reverse=True)
            true = sum(ranked[owner.skip.value :][:k])
            what = "the ranked range"
        report.value = true
        if uses.minimised or uses.wrong or uses.unclear:
            report.close(f"{block.name}: value", total, true, SAME_TOTAL, f"its total against the sorted sum of {what}")
        else:
            covers = total >= true - DEFAULT_GAP * max(1, abs(true))
            report.add(
                f"{block.name}: value", covers, total, true, "only bounded, so the total may exceed the sorted sum"
            )
    return report
