import pytest

from metaphor_models.readers.corpus import Corpus, ReadOptions


def raise_error(error):
    raise error


@pytest.fixture
def read_all(tmp_path):
    """Return a function that saves text or bytes under a name, and reads the file's documents."""

    def read_content(name, content, whole_page=False):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        corpus = Corpus([str(tmp_path / name)], ReadOptions(whole_page=whole_page))
        return list(corpus.iter_documents(raise_error))

    return read_content


@pytest.fixture
def read(read_all):
    """As `read_all`, but the function returns the text of the first document."""
    return lambda *arguments, **options: read_all(*arguments, **options)[0].text
