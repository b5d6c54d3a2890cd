"""Showing, not assuming: exact certificates of the lemmas, equivalence of formulations, and a solution checker."""

from ..core.finding import Check
from .block import verify_block
from .certificate import Certificate
from .checker import check
from .equivalence import verify_problem
from .lemmas import verify_lemmas
from .report import Report

__all__ = ["Certificate", "Check", "Report", "check", "verify_block", "verify_lemmas", "verify_problem"]
