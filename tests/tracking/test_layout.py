"""How the package's modules depend on each other, and on numba."""

import ast
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

import tracker


def imports_of(package):
    """Return what each module of a package imports anywhere: in functions and under TYPE_CHECKING too."""
    imports = {}
    for path in package.rglob("*.py"):
        parts = path.relative_to(package.parent).with_suffix("").parts
        names = imports[".".join(parts).removesuffix(".__init__")] = set()
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                names.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                home = [*parts[: -node.level], *filter(None, [node.module])]
                names.update(".".join([*home, alias.name]) for alias in node.names)
    return imports


def circle_in(imports):
    graph = {
        module: {name if name in imports else name.rpartition(".")[0] for name in names}
        for module, names in imports.items()
    }
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return error.args[1]
    return None


@pytest.fixture(scope="module")
def imports():
    return imports_of(Path(tracker.__file__).parent)


def test_no_modules_import_each_other(imports):
    assert circle_in(imports) is None


def test_a_circle_through_type_checking_and_a_function_is_found(tmp_path):
    (tmp_path / "p").mkdir()
    (tmp_path / "p" / "a.py").write_text("if TYPE_CHECKING:\n    from p.b import B")
    (tmp_path / "p" / "b.py").write_text("def f():\n    from . import a")
    assert set(circle_in(imports_of(tmp_path / "p"))) == {"p.a", "p.b"}


def test_describing_knows_nothing_of_following(imports):
    used = {name for module, names in imports.items() if module.startswith("tracker.vision") for name in names}
    assert "tracker.vision.fit.records.Fit" in used and not any(name.startswith("tracker.follow") for name in used)


def test_one_module_imports_numba_s_private_parts(imports):
    def is_private(name):
        return name.startswith("numba.core") and not name.startswith("numba.core.event")  # that one is documented

    users = [module for module, names in imports.items() if any(map(is_private, names))]
    assert users == ["tracker.kernels.numba_private"]
