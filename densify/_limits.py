"""Sizes past which densify refuses before it allocates. docs/input.md lists them for users."""

from densify._errors import DensifyError

GRID_CELLS = 50_000_000
COLUMNS = 50_000
CLASSES = 2_000
EXPANDED_FEATURES = 50_000
EXPANDED_CELLS = 500_000_000
COEFFICIENTS_WITH_ERRORS = 10_000
MIRROR_IMAGES = 100_000
GENERATED_CELLS = 200_000_000
MODEL_BYTES = 4 << 30


def require_at_most(limit: int, size: int, what: str, remedy: str) -> None:
    if size > limit:
        amount = f"{size:,}" if size < 10**15 else f"over 10^{int(size.bit_length() * 0.3)}"
        raise DensifyError(f"{amount} {what} are past the limit of {limit:,}; {remedy}")
