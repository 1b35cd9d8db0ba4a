"""The results folder."""

import re
from contextlib import suppress
from pathlib import Path

from recallwright.core.errors import RecallwrightError
from recallwright.files.reading import display_path
from recallwright.files.writing import ignore_in_git, write_pieces
from recallwright.gate.run import Run, error_run
from recallwright.reports.html.page import page
from recallwright.reports.junit import junit
from recallwright.reports.markdown import summary
from recallwright.runs.file import RUN_FILE, write_run

REPORT_FILE = "report.html"
SUMMARY_FILE = "summary.md"
JUNIT_FILE = "junit.xml"
EVIDENCE_FOLDER = "evidence"
_REPORTS = (REPORT_FILE, SUMMARY_FILE, JUNIT_FILE)
_EVIDENCE = re.compile(rf'"(?:screenshot|trace)": ?"({EVIDENCE_FOLDER}/[\w-]+\.(?:png|zip))"')
_UNFINISHED = "the reports could not be finished"


def clear(out: Path) -> None:
    """Removes an earlier run's results, so that they cannot pass for this run's. What we did not write stays."""
    try:
        _refuse_others_files(out)
        for name in (*evidence_files(out / RUN_FILE), *_REPORTS, RUN_FILE):
            (out / name).unlink(missing_ok=True)
    except OSError as error:
        raise RecallwrightError(
            f"the old results in {display_path(out)} cannot be removed: {error.strerror}. "
            "Pass a writable folder as --out."
        ) from None
    with suppress(OSError):
        (out / EVIDENCE_FOLDER).rmdir()


def evidence_files(run_file: Path) -> list[str]:
    """Lists the screenshots and traces that a stored run names, without reading the run into memory."""
    if not run_file.is_file():
        return []
    with run_file.open(encoding="utf-8", errors="replace") as lines:
        return [name for line in lines for name in _EVIDENCE.findall(line)]


def write_result(run: Run, out: Path) -> None:
    """Writes run.json. The results hold the documents' text, so their folder keeps them out of git."""
    ignore_in_git(out, RUN_FILE, *_REPORTS, EVIDENCE_FOLDER)
    write_run(out / RUN_FILE, run)


def publish(run: Run, out: Path) -> None:
    """Writes the run and its reports. If one cannot be written, those that remain say so instead of the verdict."""
    try:
        _write(run, out)
    except BaseException as error:
        with suppress(RecallwrightError):
            clear(out)
            _write(error_run(run, str(error) if isinstance(error, RecallwrightError) else _UNFINISHED), out)
        raise


def _write(run: Run, out: Path) -> None:
    write_result(run, out)
    write_pieces(out / JUNIT_FILE, junit(run))
    write_pieces(out / SUMMARY_FILE, [summary(run, out)])
    write_pieces(out / REPORT_FILE, page(run, out))


def _refuse_others_files(out: Path) -> None:
    """Our reports lie beside a run.json, and speak of recall. Another file of such a name is the user's."""
    for path in () if (out / RUN_FILE).exists() else (out / name for name in _REPORTS):
        if path.is_file() and b"recall" not in path.read_bytes().lower():
            raise RecallwrightError(
                f"{display_path(path)} is not ours, and a report would replace it. Move it, or choose another --out."
            )
