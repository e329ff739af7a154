"""`python -m docs.tools [PAGE ...]` rewrites the references, shown outputs and pictures."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

from docs.tools.examples import PAGES, ROOT, has_examples, run_page
from docs.tools.references import current_pages

PICTURE_PIXELS = (960, 960)  # at most


def refresh(page: Path) -> None:
    text = page.read_text("utf-8")
    with TemporaryDirectory() as folder:
        for example in reversed(run_page(page, Path(folder))):
            start, end = example.span
            text = text[:start] + example.printed + text[end:]
        for picture in Path(folder).glob("*.png"):
            if f"images/{picture.name})" in text:
                save_small(picture, ROOT / "docs" / "images" / picture.name)
    page.write_text(text, "utf-8")


def save_small(picture: Path, destination: Path) -> None:
    with Image.open(picture) as opened:
        image = opened.convert("RGB")
    image.thumbnail(PICTURE_PIXELS, Image.Resampling.LANCZOS)
    image.quantize().save(destination, optimize=True)


def main() -> None:
    for page, text in current_pages().items():
        page.write_text(text, "utf-8")
    for page in [Path(name).resolve() for name in sys.argv[1:]] or filter(has_examples, PAGES):
        print(page.relative_to(ROOT), flush=True)
        refresh(page)


main()
