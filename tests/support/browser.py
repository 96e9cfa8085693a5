"""A real browser that can reach nothing but files and this machine."""

import shutil
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest

from tests.support.pipeline import until


@contextmanager
def browse(**options):
    """Yields a page, whose `errors` and `refused` addresses are collected."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium")
    from playwright.sync_api import sync_playwright

    def refuse(route):
        page.refused.append(route.request.url)
        route.abort()

    with sync_playwright() as playwright:
        flags = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        page = playwright.chromium.launch(executable_path=chromium, args=flags).new_page(**options)
        page.set_default_timeout(120_000)
        page.errors, page.refused = [], []
        page.on("pageerror", lambda error: page.errors.append(error))
        page.on("console", lambda said: said.type == "error" and page.errors.append(said.text))
        page.route(lambda url: urlsplit(url).hostname not in (None, "127.0.0.1"), refuse)
        yield page


def once(page, condition):
    """Waits for it. A page's requests go on only while Playwright is being called."""
    return until(lambda: condition() or page.wait_for_timeout(20))


def cut_off(page, selector):
    """The text of each visible part of these elements that a box around it or the window hides."""
    return page.locator(selector).evaluate_all(
        """roots => roots.flatMap(root => {
            const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT), cut = [];
            for (let text; (text = walker.nextNode()); ) {
                if (!text.parentElement.checkVisibility()) continue;
                const range = new Range();
                range.selectNode(text);
                const { left, right } = range.getBoundingClientRect();
                const edges = [{ left: 0, right: document.documentElement.clientWidth }];
                for (let box = text.parentElement; box; box = box.parentElement) {
                    const clips = getComputedStyle(box).overflowX !== "visible";
                    if (clips) edges.push(box.getBoundingClientRect());
                }
                if (edges.some(edge => left < edge.left - 1 || right > edge.right + 1)) {
                    cut.push(text.data);
                }
            }
            return cut;
        })"""
    )
