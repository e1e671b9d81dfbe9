"""Rules about the source that `lint-imports` does not cover."""

import ast
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

import bayesnet as bn

ROOT = Path(bn.__file__).parent
MODULES = {
    ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__"): ast.parse(
        path.read_text(encoding="utf-8")
    )
    for path in ROOT.rglob("*.py")
}


def nodes(tree, kind):
    return [node for node in ast.walk(tree) if isinstance(node, kind)]


def is_private(name):
    return name.startswith("_") and not name.endswith("_")


def test_no_modules_import_each_other_even_inside_functions():
    def imported(tree):
        for node in nodes(tree, ast.ImportFrom):
            for alias in node.names:
                yield next(
                    (name for name in (f"{node.module}.{alias.name}", node.module) if name in MODULES), ""
                )

    # The command line reads the version from the package itself.
    graph = {name: set(imported(tree)) - {"bayesnet"} for name, tree in MODULES.items()}
    assert "bayesnet.inference.engine" in graph["bayesnet.network"]
    assert set(TopologicalSorter(graph).static_order()) >= MODULES.keys()


def test_no_module_uses_a_private_name_of_another_package():
    @cache
    def defined(tree):
        stored = [node.attr for node in nodes(tree, ast.Attribute) if isinstance(node.ctx, ast.Store)]
        fields = [node.target.id for node in nodes(tree, ast.AnnAssign) if isinstance(node.target, ast.Name)]
        return {*stored, *fields, *(node.name for node in nodes(tree, ast.FunctionDef))}

    ours = set().union(*map(defined, MODULES.values())) - {"_fields"}  # which named tuples have too
    for name, tree in MODULES.items():
        package = set().union(
            *(defined(MODULES[o]) for o in MODULES if o.split(".")[:2] == name.split(".")[:2])
        )
        imports = [alias.name for node in nodes(tree, ast.ImportFrom) for alias in node.names]
        used = {
            node.attr
            for node in nodes(tree, ast.Attribute)
            if ast.unparse(node.value) not in ("self", "super()")
        }
        assert [*filter(is_private, [*imports, *(used & ours - package)])] == [], name


def test_underflow_has_one_owner():
    """`display` has a threshold for printing, and `language` one for the numbers that it will read."""
    owners = {
        name
        for name, tree in MODULES.items()
        for node in nodes(tree, ast.Constant)
        if isinstance(node.value, float) and 0 < node.value < 1e-200
    }
    assert {name for name in owners if ".language." not in name} == {
        "bayesnet.inference.numbers",
        "bayesnet.display",
    }


def test_nothing_branches_on_the_name_of_a_conditional():
    for name, tree in MODULES.items():
        compared = [ast.unparse(node) for node in nodes(tree, ast.Compare)]
        assert not [text for text in compared if "variable.kind" in text or "conditional.kind" in text], name
