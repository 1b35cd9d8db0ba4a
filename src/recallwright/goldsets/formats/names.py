"""Mends or leaves out the names that people type and that no hit would have."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence

from recallwright.core.labels import AnyOf, Label, Target, describe
from recallwright.core.wording import quoted
from recallwright.goldsets.formats.cells import is_nothing

_EITHER = 'read as "either one is enough" (if each is needed, separate them with ;)'
_FILE = r"[^+&]+?\.(?:pdf|mdx?|txt|rst|html?|docx?|pptx?|xlsx?|csv)"
_WITH_PAGE = re.compile(rf"({_FILE})[\s,:(]+(?:p\.?|pg\.?|page)\s*(\d{{1,6}})\)?", re.IGNORECASE)
_AND = r"\s*[+&]\s*| and "
_SEVERAL = re.compile(rf"([^\W\d]+-?)\d+(?:(?:{_AND})\1\d+)+|{_FILE}(?:(?:{_AND})\S+\.\w{{2,4}})+", re.IGNORECASE)
_NO_NAME = re.compile(
    rf"(not (in|found|covered|applicable)|no (source|doc|document|answer)s?$|out of scope$|(none|n/a) \()|{_FILE},?\s.",
    re.IGNORECASE,
)


class Names:
    def __init__(self, names: Sequence[str], is_trusted: Callable[[str], bool], is_ours: bool) -> None:
        """`names` are all that the file has. Under our own headers, `n/a` in a list is a name."""
        self._is_trusted, self._is_ours = is_trusted, is_ours
        # Where most names end in a slash, they are the addresses of pages.
        self._has_addresses = sum(name.endswith("/") for name in names) * 2 > len(names)
        self.said: dict[str, list[str]] = defaultdict(list)
        """Holds, for each way of reading a name, the names that were read so."""

    def meant(self, label: Label) -> list[Label]:
        if isinstance(label, AnyOf) and not self._is_ours:
            self.said[_EITHER].append(describe(label))
        if not isinstance(label, str) or len(label) > 300 or self._is_trusted(label):
            return [label]
        labels, how = _reading_of(label, self._has_addresses) if self._is_ours or not is_nothing(label) else ([], None)
        if how:
            self.said[f"{how} (--trust-names keeps such names)"].append(quoted(label))
        return labels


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
