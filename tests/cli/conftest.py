import pkgutil
from unittest.mock import Mock

import pytest

from densify._cli.pictures import Pictures


@pytest.fixture
def spy(monkeypatch):
    """Records the calls of the function at a dotted path, which still does its work."""

    def watch(path):
        watched = Mock(wraps=pkgutil.resolve_name(path))
        monkeypatch.setattr(path, watched)
        return watched

    return watch


@pytest.fixture
def chart_maker(monkeypatch):
    """Replaces a function of `_display.charts`, to see what a handler asks it to draw."""
    draw = Mock()
    monkeypatch.setattr(Pictures, "draw", draw)

    def replace(path):
        maker = Mock(name=path)
        maker.was_drawn = lambda: draw.call_args.args == (maker.return_value,)
        monkeypatch.setattr(f"densify._display.charts.{path}", maker)
        return maker

    return replace
