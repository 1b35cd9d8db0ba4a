"""Mends or leaves out the names that people type and that no hit would have."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

from recallwright.core.labels import AnyOf, Label, Target, describe
from recallwright.core.wording import join_first
from recallwright.goldsets.formats.cells import is_nothing
from recallwright.goldsets.formats.rows import ROLES, Imported, quoted

_FILE = r"[^+&]+?\.(?:pdf|mdx?|txt|rst|html?|docx?|pptx?|xlsx?|csv)"
_WITH_PAGE = re.compile(rf"({_FILE})[\s,:(]+(?:p\.?|pg\.?|page)\s*(\d{{1,6}})\)?", re.IGNORECASE)
_AND = r"\s*[+&]\s*| and "
_SEVERAL = re.compile(rf"([^\W\d]+-?)\d+(?:(?:{_AND})\1\d+)+|{_FILE}(?:(?:{_AND})\S+\.\w{{2,4}})+", re.IGNORECASE)
_NO_NAME = re.compile(
    rf"(not (in|found|covered|applicable)|no (source|doc|document|answer)s?$|out of scope$|(none|n/a) \()|{_FILE},?\s.",
    re.IGNORECASE,
)


def with_names_mended(imported: Imported, is_trusted: Callable[[str], bool], is_ours: bool) -> Imported:
    """Reads each name as it was meant, and says so. In a file with our headers, `n/a` in a list is a name."""
    names = [each for row in imported.rows for role in ROLES for each in row.given.get(role, ())]
    # Where most names end in a slash, they are the addresses of pages.
    has_addresses = sum(isinstance(name, str) and name.endswith("/") for name in names) * 2 > len(names)
    said: dict[str, list[str]] = defaultdict(list)

    def meant(label: Label) -> list[Label]:
        if isinstance(label, AnyOf) and not is_ours:
            said['read as "either one is enough" (if each is needed, separate them with ;)'].append(describe(label))
        if not isinstance(label, str) or len(label) > 300 or is_trusted(label):
            return [label]
        labels, how = _reading_of(label, has_addresses) if is_ours or not is_nothing(label) else ([], None)
        if how:
            said[f"{how} (--trust-names keeps such names)"].append(quoted(label))
        return labels

    for given in (row.given for row in imported.rows):
        for role in given.keys() & ROLES:
            mended = {label: meant(label) for label in given.pop(role)}
            if labels := tuple(each for parts in mended.values() for each in parts):
                given[role] = labels
            for name in mended.keys() & given.get("grades", ()):
                given["grades"] |= dict.fromkeys(map(describe, mended[name]), given["grades"].pop(name))
    notes = [f"{how}: {join_first(list(dict.fromkeys(names)))}" for how, names in said.items()]
    return replace(imported, notes=[*imported.notes, *notes])


def _reading_of(name: str, has_addresses: bool) -> tuple[list[Label], str | None]:
    if found := _WITH_PAGE.fullmatch(name):
        return [Target(document=found[1], page=int(found[2]))], "read as a document and its page"
    if _SEVERAL.fullmatch(name):
        return list(re.split(_AND, name)), "read as several labels"
    if re.search(r"/\*|\*\.\w", name) or (name.endswith("/") and "://" not in name and not has_addresses):
        return [], "Warning: left out, because a label matches a whole name, never a folder or a pattern"
    if _NO_NAME.match(name):
        return [], "Warning: left out, because a remark in or in place of a name would match no hit"
    return [name], None
