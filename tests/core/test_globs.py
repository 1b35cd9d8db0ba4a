import pytest

from recallwright.core.globs import glob_matcher


@pytest.mark.parametrize(
    ("pattern", "name", "matches"),
    [
        ("**/test/*", "test/a.md", True),
        ("**/test/*", "api/v1/test/deep/a.md", True),
        ("**/test/*", "latest/a.md", False),
        ("**/test/*", "api/latest/a.md", False),
        ("docs/**/a.md", "docs/a.md", True),
        ("drafts/*", "drafts/2024/a.md", True),
        ("drafts/**", "drafts/.hidden", True),
        ("*.{md,txt}", "billing/tax.txt", True),
        ("README.md", "billing/README.md", False),
        ("acme-*", "ACME-contract", False),
        ("C:\\docs\\*", "C:\\docs\\a.md", True),
        ("!a|b", "c", False),
    ],
)
def test_a_pattern_matches_whole_names(pattern, name, matches):
    assert glob_matcher([pattern])(name) is matches


def test_case_can_be_ignored():
    assert glob_matcher(["*.md"], ignore_case=True)("README.MD")


def test_no_patterns_match_nothing():
    assert not glob_matcher([])("a.md")
