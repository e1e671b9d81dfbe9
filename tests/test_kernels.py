"""Numba renews a kernel's cache only when the kernel's own file changes."""

import ast
import builtins
import dis
import inspect
from pathlib import Path

import pytest
from numba.extending import is_jitted

import bayesnet as bn
from bayesnet.inference.compiled import kernels, loops

KERNELS = {name: value for name, value in vars(kernels.KERNELS).items() if is_jitted(value)}


def defined_in(file):
    statements = ast.parse(Path(file).read_text(encoding="utf-8")).body
    functions = {each.name for each in statements if isinstance(each, ast.FunctionDef)}
    return functions | {each.targets[0].id for each in statements if isinstance(each, ast.Assign)}


@pytest.mark.parametrize("name", KERNELS)
def test_all_that_a_kernel_uses_is_in_its_own_file(name):
    function = KERNELS[name].py_func
    used = {step.argval for step in dis.get_instructions(function) if step.opname == "LOAD_GLOBAL"}
    assert used - defined_in(inspect.getfile(function)) - set(dir(builtins)) <= {"math", "np"}
    assert KERNELS[name].targetoptions.items() >= {("nogil", True), ("error_model", "numpy")}


def test_the_loops_import_nothing_from_the_package():
    statements = ast.parse(inspect.getsource(loops)).body
    imports = [ast.unparse(each) for each in statements if isinstance(each, ast.Import | ast.ImportFrom)]
    assert [line for line in imports if "bayesnet" in line or "from ." in line] == []


def test_there_are_no_other_kernels():
    sources = Path(bn.__file__).parent.rglob("*.py")
    users = [path.name for path in sources if "import numba" in path.read_text(encoding="utf-8")]
    assert users == ["kernels.py"]
    assert {"run_circuit", "run_case_plan", "best_states"} <= KERNELS.keys()
