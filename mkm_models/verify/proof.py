from typing import Any


def check_proof(*a: Any) -> Any: ...
