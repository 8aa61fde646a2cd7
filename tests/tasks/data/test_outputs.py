import errno
import os

import pytest

from metaphor_tasks import MetaphorError
from metaphor_tasks.data.outputs import check_version, create_output_directory


def test_a_full_disk_gives_one_line_and_leaves_nothing(tmp_path):
    with (  # noqa: PT012
        pytest.raises(MetaphorError) as raised,
        create_output_directory(tmp_path / "out") as temporary_directory,
    ):
        (temporary_directory / "half").write_text("written")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    assert str(raised.value).endswith("out: [Errno 28] No space left on device")
    assert not list(tmp_path.iterdir())


def test_a_second_run_is_refused_and_the_first_keeps_its_files(tmp_path):
    with create_output_directory(tmp_path / "out") as temporary_directory:
        (temporary_directory / "first").touch()
        with (
            pytest.raises(MetaphorError, match="Another run"),
            create_output_directory(tmp_path / "out"),
        ):
            pass
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["first"]
    with (
        pytest.raises(MetaphorError, match="not an empty directory"),
        create_output_directory(tmp_path / "out"),
    ):
        pass


def test_a_name_that_the_system_refuses_gives_one_line(tmp_path):
    with (
        pytest.raises(MetaphorError, match="too long"),
        create_output_directory(tmp_path / ("a" * 300)),
    ):
        pass


def test_every_version_up_to_ours_is_read_and_a_later_one_asks_for_an_upgrade():
    check_version("a.json", "version", 1, 2)
    check_version("a.json", "version", 2, 2)
    with pytest.raises(MetaphorError, match=r"a\.json has version 3, .* reads 2\. Upgrade"):
        check_version("a.json", "version", 3, 2)


@pytest.mark.parametrize("version", [True, 1.0, "1", None, 0, -1, [1], float("nan")])
def test_only_a_positive_integer_is_a_version(version):
    with pytest.raises(MetaphorError, match="no valid version"):
        check_version("a.json", "version", version, 2)
