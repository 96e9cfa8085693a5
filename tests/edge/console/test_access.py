"""Who can reach the console, and what they can do there."""

import errno
import shutil
import ssl
import subprocess
from pathlib import Path

import pytest

from edge.console.web import sessions
from edge.console.web.access import Access
from edge.console.web.sessions import LIFETIME_S, MAX_FAILURES, Sessions
from engines.errors import InputError
from tests.support.browser import browse, once
from tests.support.console import restore_take, serving, write_config
from tests.support.pipeline import edge

PASSWORDS = {"watch": "only watching", "edit": "pässword for edits"}
CHANGES = [
    ("PUT", "/api/setup"), ("POST", "/api/setup/restore"), ("POST", "/api/setup/trial"),
    ("POST", "/api/setup/apply"),
    ("POST", "/api/setup/picture"), ("PUT", "/api/uploads"), ("DELETE", "/api/takes/a"),
    ("PATCH", "/api/takes/a/labels"), ("POST", "/api/takes/a/cancel"), ("POST", "/api/sample"),
    ("POST", "/api/teach"), ("DELETE", "/api/teach/job"), ("POST", "/api/models/back"),
    ("POST", "/api/models/a/use"), ("POST", "/api/pipeline/stop"), ("POST", "/api/acknowledge"),
    ("POST", "/api/studies"), ("PATCH", "/api/studies/a"), ("DELETE", "/api/studies/a"),
    *(("POST", f"/api/studies/a/{verb}") for verb in ("search", "use", "cancel", "retime")),
]  # fmt: skip
READS = [
    "/api/floor",
    "/api/setup",
    "/api/setup/state",
    "/api/takes",
    "/api/queue",
    "/api/teach",
    "/api/studies",
    "/api/history/alerts",
]


def password_flags(folder):
    flags = []
    for role, password in PASSWORDS.items():
        (folder / role).write_text(f"\ufeff{password}\r\n")  # as Notepad saves it
        flags += [f"--{role}-password-file", folder / role]
    return flags


def sign_in(console, role, headers=None):
    answer = console.ask("POST", "/api/session", {"password": PASSWORDS[role]}, headers)
    assert answer.json == {"role": role}
    cookie, *attributes = answer.headers["set-cookie"].split("; ")
    assert {"HttpOnly", "Secure", "SameSite=strict"} <= set(attributes)
    return {"Cookie": cookie} | (headers or {})


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    with serving(write_config(tmp_path_factory.mktemp("local")), "--max-upload-mb", 1) as console:
        yield console


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    if not shutil.which("openssl"):
        pytest.skip("needs openssl")
    folder = tmp_path_factory.mktemp("secured")
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    command += " -subj /CN=edge -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    flags = ["--tls-cert", folder / "cert.pem", "--tls-key", folder / "key.pem"]
    tls = ssl.create_default_context(cafile=folder / "cert.pem")
    with serving(write_config(folder), *flags, *password_flags(folder), tls=tls) as console:
        yield console


@pytest.fixture(scope="module")
def page():
    with browse(viewport={"width": 375, "height": 700}, ignore_https_errors=True) as page:
        yield page


@pytest.mark.parametrize(
    ("flags", "cure"),
    [
        ({"host": "0.0.0.0"}, "needs TLS"),
        ({"host": "::", "watch_file": "a", "edit_file": "b"}, "needs TLS"),
        ({"host": "0.0.0.0", "certificate": "a", "private_key": "b"}, "two passwords"),
        ({"proxy": "https://edge.example"}, "two passwords"),
        ({"proxy": "http://edge.example", "watch_file": "a", "edit_file": "b"}, "https://"),
        ({"edit_file": "b"}, "go together"),
    ],
)
def test_beyond_loopback_it_needs_tls_and_two_passwords(flags, cure):
    with pytest.raises(InputError, match=cure):
        Access(**flags)


def test_a_start_that_cannot_work_says_why(local, tmp_path):
    def refused(*flags):
        return edge("console", "--port", 0, "--config", *flags, status=2).stderr

    assert "add --run" in refused(tmp_path / "missing.yaml")
    assert "another console" in refused(local.config)
    assert "another --port" in refused(local.config, "--port", local.port)
    flags = password_flags(tmp_path)
    assert "the same" in refused(write_config(tmp_path), *flags[:3], flags[1])


def test_other_sites_can_neither_read_nor_act(local):
    assert local.ask("GET", "/api/floor", headers={"Host": f"localhost:{local.port}"}).status == 200
    for headers, status in [
        ({"Host": f"rebound.example:{local.port}"}, 421),
        ({"Host": "127.0.0.1.example"}, 421),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"X-Forwarded-For": "192.0.2.1"}, 403),
    ]:
        for method, path in [*CHANGES, *(("GET", path) for path in [*READS, "/report"])]:
            assert local.ask(method, path, headers=headers).status == status, (path, headers)
    for method, path in CHANGES:  # as a form sends it
        assert local.ask(method, path, headers={"X-Edge-Console": None}).status == 403
    page = local.ask("GET", "/", headers={"Sec-Fetch-Site": "cross-site"})
    assert page.status == 200
    assert "frame-ancestors 'none'" in page.headers["content-security-policy"]
    assert "access-control-allow-origin" not in local.ask("OPTIONS", "/api/setup").headers


def test_on_loopback_only_the_printed_token_lets_one_in(local, page):
    for method, path in [*CHANGES, *(("GET", path) for path in [*READS, "/report"])]:
        assert local.ask(method, path, headers={"Cookie": None}).status == 401, path
    for guess in ("", *"12345"):  # which must not lock out the owner
        assert (
            "set-cookie" not in local.ask("GET", "/", None, {"Cookie": None}, token=guess).headers
        )

    page.goto(local.url)
    page.get_by_label("Address or token").fill(local.printed)
    page.keyboard.press("Enter")
    page.wait_for_selector(".tile")
    page.context.clear_cookies()
    page.get_by_role("heading", name="Sign in again").wait_for()
    page.goto(local.address("review"))
    page.wait_for_selector("[data-role=edit] .page-review")
    assert page.url == f"{local.url}/#/review"


def test_no_request_names_a_file(local):
    for path in [
        "/static/../app.py", "/static/%2e%2e/app.py", f"/static/{local.config}",
        "/api/takes/..%2f..%2fsite.yaml/labels.csv", "/api/takes/%2e%2e/video",
    ]:  # fmt: skip
        assert local.ask("GET", path).status == 404, path
    assert local.ask("DELETE", "/api/models/%2e%2e").status == 404
    (local.folder / "uploads/linked.csv").symlink_to(local.config)
    assert local.get("/api/takes")["takes"] == []
    (local.folder / "uploads/linked.csv").unlink()
    for source in ({"kind": "file", "path": "site.yaml"}, {"kind": "camera", "url": "file:a.mp4"}):
        local.refusal("PUT", "/api/setup", local.draft(sources=[source | {"name": "a"}]))


def test_uploads_are_bounded_and_checked(local):
    def refusal(name, content, status):
        return local.refusal("PUT", "/api/uploads", content, status, name=name)

    declared = {"Content-Length": str(10**6 + 1)}
    assert local.ask("PUT", "/api/uploads", headers=declared, name="a.mp4").status == 413
    assert local.ask("PUT", "/api/setup", headers={"Content-Length": str(10**7)}).status == 413
    chunked = {"Transfer-Encoding": "chunked"}
    assert local.ask("PUT", "/api/uploads", headers=chunked, name="a.mp4").status == 411
    assert "bring a video" in refusal("card.json", b"{}", 415)
    assert "labels file" in refusal("a.labels.csv", b"start,end,action", 415)
    assert "no video" in refusal("list.mp4", b"ffconcat version 1.0\nfile other.mp4\n", 400)
    assert "no video" in refusal("empty.mp4", b"", 400)
    assert refusal("notes.csv", b"a,b,c\n1,2,3\n", 400).startswith("notes.csv")
    assert not [*local.folder.glob("uploads/*"), *local.folder.glob("scratch/*")]


def test_one_password_watches_and_the_other_edits(secured):
    watcher, editor = sign_in(secured, "watch"), sign_in(secured, "edit")
    forged = {"Cookie": watcher["Cookie"].replace("=", "=9")}
    for path in READS:
        statuses = [secured.ask("GET", path, headers=who).status for who in ({}, forged, watcher)]
        assert statuses == [401, 401, 200]
    for method, path in CHANGES:
        assert secured.ask(method, path).status == 401
        assert secured.ask(method, path, headers=watcher).status == 403
        assert secured.ask(method, path, headers=editor).status not in (401, 403, 405, 500)
    assert secured.get("/api/session") == {"role": None, "passwords": True, "site": None}


def test_a_watcher_cannot_have_a_labelled_video_read_again(secured):
    take = restore_take(Path(__file__).parents[2] / "stored/4/console", secured.folder)
    path, watcher = f"/api/takes/{take.id}/prepare", sign_in(secured, "watch")
    assert secured.ask("POST", path, headers=watcher, anew=True).status == 403
    assert secured.ask("POST", path, headers=watcher).status == 200


def cookie_of(page):
    return {"Cookie": "; ".join(f"{c['name']}={c['value']}" for c in page.context.cookies())}


def test_signing_in_and_out_on_a_phone(secured, page):
    page.goto(f"{secured.url}/#/setup")
    for password in ("not this one", PASSWORDS["watch"]):
        page.get_by_label("Password").fill(password)
        page.keyboard.press("Enter")
        page.wait_for_selector(".fault:visible" if password[0] == "n" else ".board")
    assert not page.get_by_role("button", name="Add a zone").is_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    used = [cookie_of(page)]
    page.get_by_role("link", name="Sign in to edit").click()
    page.get_by_label("Password").fill(PASSWORDS["edit"])
    page.keyboard.press("Enter")
    page.wait_for_selector("[data-role=edit] .tile")
    used.append(cookie_of(page))
    assert secured.ask("GET", "/api/floor", headers=used[1]).status == 200
    page.get_by_role("button", name="Sign out").click()
    page.wait_for_selector(".card.sign-in")
    assert [secured.ask("GET", "/api/floor", headers=one).status for one in used] == [401, 401]


def test_a_draft_is_kept_when_its_session_ends(secured, page):
    def sign_in_as_editor():
        page.get_by_label("Password").fill(PASSWORDS["edit"])
        page.keyboard.press("Enter")

    prompts = []
    page.on("dialog", lambda prompt: (prompts.append(prompt.type), prompt.dismiss()))
    page.goto(secured.address("setup?tab=rules"))
    sign_in_as_editor()
    page.get_by_role("button", name="Add a rule").click()
    secured.ask("DELETE", "/api/session", headers=cookie_of(page))
    page.get_by_role("heading", name="Sign in again").wait_for()
    for _ in range(3):
        page.keyboard.press("Escape")
    page.wait_for_selector("dialog[open]")
    sign_in_as_editor()
    page.get_by_role("button", name="Save", exact=True).click()
    once(page, lambda: "rules:" in secured.config.read_text())
    assert not prompts


def test_a_session_ends_after_its_time_and_a_full_disk_brings_none_back(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    password_flags(tmp_path)
    access = Access(watch_file=tmp_path / "watch", edit_file=tmp_path / "edit")
    running = Sessions(access, tmp_path)
    watcher, editor = (running.sign_in(password, "").cookie for password in PASSWORDS.values())
    assert watcher not in (tmp_path / "sessions.json").read_text()
    later = sessions.unix_now() + LIFETIME_S["edit"] + 1
    monkeypatch.setattr(sessions, "unix_now", lambda: later)
    assert (running.role(watcher), running.role(editor)) == ("watch", None)

    monkeypatch.setattr(sessions, "write_json", full)
    running.sign_out(watcher)
    assert Sessions(access, tmp_path).role(watcher) is None
    assert running.role(running.sign_in(PASSWORDS["edit"], "").cookie) == "edit"


def test_behind_a_proxy_it_takes_only_what_came_over_tls_and_slows_guessing(tmp_path):
    flags = ["--proxy", "https://edge.example", *password_flags(tmp_path)]
    proxied = {"Host": "edge.example", "Origin": "https://edge.example"}
    proxied |= {"X-Forwarded-Proto": "https", "X-Forwarded-For": "192.0.2.1"}
    with serving(write_config(tmp_path), *flags) as console:
        editor = sign_in(console, "edit", proxied)
        assert console.ask("GET", "/api/floor", headers=editor).status == 200
        plain = editor | {"X-Forwarded-Proto": "http"}
        assert console.ask("GET", "/api/floor", headers=plain).status == 403
        tries = [*["wrong"] * MAX_FAILURES, PASSWORDS["edit"]]
        answers = [console.ask("POST", "/api/session", {"password": p}, proxied) for p in tries]
        assert [answer.status for answer in answers] == [*[401] * MAX_FAILURES, 429]
        elsewhere = proxied | {"X-Forwarded-For": "192.0.2.2"}
        watcher, signed_out = (sign_in(console, "watch", elsewhere) for _ in range(2))
        console.ask("DELETE", "/api/session", headers=signed_out)
    (tmp_path / "edit").write_text("a new password")
    with serving(console.config, *flags) as console:
        assert console.ask("GET", "/api/floor", headers=watcher).status == 200
        for ended in (editor, signed_out):
            assert console.ask("GET", "/api/floor", headers=ended).status == 401
