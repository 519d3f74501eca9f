import pytest

from irtlib.publishing.execute import BuildError
from irtlib.publishing.manuscript import from_text, to_text


def test_text_survives_a_round_trip(sample_text):
    def outline(notebook):
        return [(cell.cell_type, cell.source, cell.metadata) for cell in notebook.cells]

    notebook = from_text(sample_text)
    assert outline(from_text(to_text(notebook))) == outline(notebook)


def test_only_paragraphs_with_values_become_code():
    cells = from_text("# Title\n\n:::{note}\nOne\n\n{{ n }}\n:::\n\nPlain.").cells
    assert [cell.source for cell in cells] == [
        "# Title",
        "%%prose\n:::{note}\nOne\n\n{{ n }}\n:::",
        "Plain.",
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('```{code-cell} ipython3\nkit.table(t, f"{item}")\n```', "f-string"),
        ("```{code-cell} ipython3\nplt.show()\n```", "kit.show"),
        ("{% if a %}\n\n```{code-cell} ipython3\n1\n```\n\n{% endif %}", "not closed"),
    ],
)
def test_an_authors_slip_is_named(text, cause):
    with pytest.raises(BuildError, match=cause):
        from_text(text)
