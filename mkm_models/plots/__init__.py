"""Pictures of solutions and of studies. They are drawn off screen, and leave matplotlib's global state alone."""

from .canvas import check_picture
from .solutions import panels, plot
from .studies import bars, profile, sparsity, sweep
from .traces import traces

__all__ = ["bars", "check_picture", "panels", "plot", "profile", "sparsity", "sweep", "traces"]
