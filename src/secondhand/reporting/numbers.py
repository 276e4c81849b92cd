"""Numbers as people read them."""


def shown(value: float) -> str:
    """Four digits, but an amount such as a revenue in full and not as 1.235e+04."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"
