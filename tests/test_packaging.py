"""The direction of imports, and the built wheel."""

import ast
import os
import shutil
import subprocess
import sys
import zipfile
from graphlib import TopologicalSorter
from importlib.util import resolve_name

import pytest

from tests.helpers import REPOSITORY

# Each package may import itself and those after it.
LAYERS = ("benchmarks", "craspell", "modeling_craspell.training", "modeling_craspell.eval", "craspell_io")
LAYERS += ("modeling_craspell",)
REMOTE_CODE_LIBRARIES = {"huggingface_hub", "safetensors", "tokenizers", "torch", "transformers"}


def find_modules():
    """Return {module name: path} for the source, without following the symbolic links in modeling_craspell/."""
    modules = {}
    for layer in LAYERS:
        directory = REPOSITORY / layer.rpartition(".")[2]
        for path in directory.rglob("*.py"):
            modules[".".join([layer, *path.relative_to(directory).with_suffix("").parts])] = path
    return modules


def find_imports(name, path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield resolve_name("." * node.level + (node.module or ""), name.rpartition(".")[0])


def get_layer_index(name):
    return next((index for index, layer in enumerate(LAYERS) if f"{name}.".startswith(f"{layer}.")), len(LAYERS))


MODULES = find_modules()
IMPORTS = {name: set(find_imports(name, path)) for name, path in MODULES.items()}


def test_imports_point_one_way():
    upward = [(a, b) for a, imports in IMPORTS.items() for b in imports if get_layer_index(b) < get_layer_index(a)]
    assert len(MODULES) > 100
    assert upward == []


def test_modules_have_no_import_cycle():
    graph = {name: imports & MODULES.keys() for name, imports in IMPORTS.items()}
    assert len(list(TopologicalSorter(graph).static_order())) == len(MODULES)


def test_remote_code_needs_only_transformers_and_its_dependencies():
    remote = [name for name in MODULES if get_layer_index(name) == len(LAYERS) - 1 and "__init__" not in name]
    libraries = {imported.partition(".")[0] for name in remote for imported in IMPORTS[name]}
    assert libraries - sys.stdlib_module_names - {"modeling_craspell"} == REMOTE_CODE_LIBRARIES


def test_readers_and_argument_parsing_do_not_import_torch():
    code = "import sys, craspell.commands.check, craspell_io.pairs; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=REPOSITORY).returncode == 0


@pytest.mark.slow
def test_wheel_is_complete_and_runs_outside_the_checkout(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(
        REPOSITORY, source, symlinks=True, ignore=shutil.ignore_patterns(".*", "runs", "build", "*.egg-info")
    )
    subprocess.run([sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", tmp_path, source], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        names = wheel.namelist()
        wheel.extractall(site)
    expected = [name.replace(".", "/") + ".py" for name in MODULES if not name.startswith("benchmarks")]
    expected += ["craspell/server/page/index.html", "craspell/proofreading/report.html"]
    expected += ["modeling_craspell/training/recipes/relm/relm.yaml", "modeling_craspell/model_cards/default.md"]
    assert set(expected) <= set(names)
    assert len(names) == len(set(names))

    code = (
        "import sys, craspell.cli, modeling_craspell.training as training; "
        "assert all(module.__file__.startswith(sys.argv[1]) for module in (craspell, training)); "
        "craspell.cli.main(['correct', '--text', '今天天汽很好'])"
    )
    environment = os.environ | {"PYTHONPATH": str(site)}
    output = subprocess.check_output([sys.executable, "-c", code, site], cwd=tmp_path, env=environment)
    assert output.decode() == "今天天气很好\n"
