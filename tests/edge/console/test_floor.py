"""The Floor page's alerts, which a console reads from the journal."""

from edge.report.period import read_figures
from tests.support.people.shifts import alert, visit, write_journal
from tests.support.pipeline import until


def test_clearing_one_of_two_alike_alerts_leaves_the_other_open_as_in_the_report(console):
    """Under `by_station`, two people who enter a zone together raise alerts that name nobody."""
    raised, cleared = alert(10, 5, "keep-out", person=None)
    work = [raised, dict(raised), cleared]
    state = write_journal(console.config.parent / "state", visit("a", 0, [("idle", 20)]), work=work)

    def listed():
        (station,) = console.get("/api/floor")["stations"]
        return not all(one["open"] for one in station["alerts"]) and station["alerts"]

    assert [(one["seq"], one["open"]) for one in until(listed)] == [(1, True), (2, False)]
    (rule,) = read_figures([state]).sheets()["rules"]
    assert (rule["alerts"], rule["standing"]) == (2, 1)
