"""Headless Chromium, for the page's benchmark and its tests."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any


@contextmanager
def chromium() -> Iterator[Any]:
    """The `chromium` on the PATH, or else Playwright's own, or None if there is neither."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        program = shutil.which("chromium")
        if program is None and not Path(playwright.chromium.executable_path).exists():
            yield None
        else:
            with closing(playwright.chromium.launch(executable_path=program)) as browser:
                yield browser
