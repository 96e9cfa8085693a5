"""Copies a journal into one file, even while its pipeline runs."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from engines.disk.atomic import replacing
from engines.disk.private import make_private_folder, make_private_if_public
from engines.errors import InputError, PipelineError
from nodes.storage.journal import FILE, WORK, JournalReader
from nodes.storage.journal.files import SHM_FILE, WAL_FILE, connect_read_only
from nodes.storage.journal.rows import is_damage
from nodes.storage.journal.schema import checked_version


class Backup(NamedTuple):
    """What a backup holds."""

    journal: str  # its id
    events: int
    work_records: int
    last_seq: int
    work_last_seq: int


def back_up(state_dir: Path, out: Path) -> Backup:
    """Writes the journal as it is at one instant. An earlier `out` stays whole if that fails."""
    journal = state_dir / FILE
    _check_journal(journal)
    try:
        _check_destination(out, state_dir)
        make_private_folder(out.parent)
        with replacing(out) as draft:
            _copy(journal, draft)
            backup = _read_back(draft)
            make_private_if_public(out)  # the draft takes the permissions of the file it replaces
    except OSError as error:
        raise InputError(f"cannot write {out} ({error.strerror}): name another") from error
    except sqlite3.Error as error:
        if is_damage(error):
            raise PipelineError(
                f"{journal} is damaged ({error}), so no backup was made. Stop the pipeline and run "
                "`edge doctor --salvage` with its config"
            ) from error
        raise PipelineError(
            f"{journal} cannot be copied to {out} ({error}): make room there, and run this as the "
            "pipeline's user"
        ) from error
    return backup


def _check_journal(journal: Path) -> None:
    try:
        is_empty = journal.stat().st_size == 0
    except FileNotFoundError:
        is_empty = True
    except OSError as error:
        raise InputError(f"{journal}: {error.strerror}; run this as the pipeline's user") from error
    if is_empty:
        raise InputError(
            f"there is no journal in {journal.parent}: give the config that the pipeline was "
            "started with, as the user who started it"
        )


def _check_destination(out: Path, state_dir: Path) -> None:
    target = Path(os.path.realpath(out))
    if target in [(state_dir / name).resolve() for name in (FILE, WAL_FILE, SHM_FILE)]:
        raise InputError(f"{out} is a file of the journal itself: name another")
    if out.exists() and not out.is_file():
        raise InputError(f"{out} is not a regular file: name one")
    if (log := Path(f"{target}-wal")).exists():  # SQLite would apply it to the backup
        raise InputError(
            f"{out} may be in use, since {log.name} lies beside it: name another file, or delete "
            "both if nothing has them open"
        )


def _copy(journal: Path, draft: Path) -> None:
    """Copies the journal in one read transaction, which never holds the sink up.

    The copy includes what is still in the write-ahead log, and needs no such log itself. Unlike a
    copy of the pages, it has no trace of the records that retention has removed.
    """
    with closing(connect_read_only(journal)) as db:
        checked_version(db, journal)
        db.execute("VACUUM INTO CAST(? AS TEXT)", (os.fsencode(draft),))


def _read_back(draft: Path) -> Backup:
    """Counts the copy's records. Raises sqlite3.DatabaseError if any is damaged."""
    with closing(JournalReader(draft)) as copy:
        events = sum(1 for _ in copy.events())
        work_records = sum(1 for _ in copy.work_records())
        if fault := copy.first_fault() or (copy.found_damage and "a record is garbled"):
            raise sqlite3.DatabaseError(fault)
        return Backup(copy.id, events, work_records, copy.last_seq, copy.newest(WORK))
