import re

import foveal as fv
import operator_table


def test_the_operator_table_is_current(opencl):
    page = operator_table.PAGE.read_text(encoding="utf-8")
    assert page == operator_table.current_page(), "run python/tests/operator_table.py"


def test_the_migration_guide_names_real_functions():
    page = (operator_table.PAGE.parent / "from-compute-library.md").read_text(encoding="utf-8")
    names = re.findall(r"\| `(vision\.)?([a-z_0-9]+)[`(]", page)
    assert len(names) > 70
    assert [name for prefix, name in names if not hasattr(fv.vision if prefix else fv, name)] == []
