"""TEMPORARY: import these from engines.records and engines.work.findings."""

from engines.records import NORMAL_ENDINGS as RAN_ITS_COURSE  # noqa: F401  # TEMPORARY
from engines.records import Record, WorkRecord, is_partly_seen  # noqa: F401  # TEMPORARY
from engines.work.findings import Finding, Saved, seconds  # noqa: F401  # TEMPORARY
