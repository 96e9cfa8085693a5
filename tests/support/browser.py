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


def cut_off(page):
    """The text that is outside the window or a box around it, and the figures that wrap."""
    return page.evaluate("""() => {
        const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), found = [];
        const range = document.createRange(), room = document.documentElement.clientWidth;
        while (texts.nextNode()) {
            const text = texts.currentNode, parent = text.parentElement;
            if (!text.data.trim() || !parent.checkVisibility()) continue;
            range.selectNodeContents(text);
            const own = range.getBoundingClientRect();
            const boxes = ["td, th, dd, .lane > div", ".card"].map((box) => parent.closest(box));
            for (let box = parent; box; box = box.parentElement) {
                if (getComputedStyle(box).textOverflow === "ellipsis") boxes.push(box);
            }
            const limits = boxes.filter(Boolean).map((box) => box.getBoundingClientRect());
            const isOutside = ({ left, right }) => own.left < left - 1 || own.right > right + 1;
            const wraps = parent.matches("td.number, .figure") && range.getClientRects().length > 1;
            limits.push({ left: 0, right: room });
            if (wraps || limits.some(isOutside)) found.push(text.data);
        }
        const scrolls = (box) => box.scrollWidth > box.clientWidth;
        const boxes = [...document.querySelectorAll("html, nav, .card, .rows")].filter(scrolls);
        return [...found, ...boxes.map((box) => `${box.tagName} ${box.id} scrolls`)];
    }""")
