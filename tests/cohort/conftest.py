import pytest

from cupula import InputError, check


@pytest.fixture
def save(tmp_path):
    """Write text or bytes to a file, and give its path."""

    def write(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def refusal():
    """The message with which `check` refuses a table."""

    def message(table, **reading):
        with pytest.raises(InputError) as caught:
            check(table, **reading)
        return str(caught.value)

    return message
