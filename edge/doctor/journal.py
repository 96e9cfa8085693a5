"""Checks every page and record of a journal, and salvages a damaged one."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from edge.doctor.finding import Finding
from edge.pipeline.state_dir import StateLock
from engines.errors import InputError
from nodes.storage.journal import FILE, JournalReader
from nodes.storage.journal.salvage import salvage

SALVAGE = "Stop the pipeline and run this again with --salvage, which saves all that can be read"


def check_journal(state_dir: Path, *, mend: bool = False) -> Iterator[Finding]:
    """Yields what the check finds. With `mend`, a damaged journal is salvaged first."""
    if not os.access(state_dir / FILE, os.R_OK) or not (state_dir / FILE).stat().st_size:
        return  # there is none yet, or the check of permissions has told
    finding = _examine(state_dir)
    if mend and finding.cure == SALVAGE:
        try:
            with closing(StateLock(state_dir)):
                yield Finding("journal", "warning", f"{finding.found}. {salvage(state_dir)}")
            finding = _examine(state_dir)
        except InputError:
            finding = finding._replace(cure="Its pipeline is running: stop that first")
        except (OSError, sqlite3.Error) as error:
            cure = f"It cannot be salvaged ({error}). Restore a backup, or move it aside"
            finding = finding._replace(cure=cure)
    yield finding


def _examine(state_dir: Path) -> Finding:
    path, held, first, newest = state_dir / FILE, 0, 0, 0
    try:
        with closing(JournalReader(path)) as journal:
            for event in journal.events():
                held, first, newest = held + 1, first or event["seq"], event["seq"]
            records = sum(1 for _ in journal.work_records())
            fault = journal.first_fault() or (journal.found_damage and "an event is garbled")
            lost = max(newest, journal.last_seq) - first + 1 - held if held else 0
    except InputError as error:
        return Finding("journal", "fault", str(error))
    except sqlite3.OperationalError as error:
        cure = "Run this as the pipeline's user, and check the disk"
        return Finding("journal", "fault", f"{path} cannot be read ({error})", cure)
    except sqlite3.Error as error:
        fault = str(error)
    if fault:
        return Finding("journal", "fault", f"{path} is damaged ({fault})", SALVAGE)
    if lost:
        found = f"{path} is sound, but earlier damage has taken {lost:,} from among its events"
        return Finding("journal", "note", found)
    work = f" and {records:,} work records" * bool(records)
    return Finding("journal", "ok", f"{path} is sound, with {held:,} events{work}")
