"""Imports point down, with no exception."""

import ast
import graphlib
from importlib.util import resolve_name
from pathlib import Path

SOURCE = Path(__file__).parents[1] / "src"
# From the top. Folders on one line know nothing of each other, and the package's own modules come last.
LAYERS = [
    "cli",
    "research",
    "api",
    "live",
    "web",
    "results fitting",
    "engine",
    "model",
    "signals",
    "memory",
    "backends",
]
LAYERS += ["demo", "video"]
DEPTHS = {folder: depth for depth, line in enumerate(LAYERS) for folder in line.split()}
ENTRY_POINTS = ("videopatchcore", "videopatchcore.__main__")


def imports():
    """By module: the modules that it imports anywhere, even inside a function or for type checking."""
    files = {".".join(file.relative_to(SOURCE).with_suffix("").parts): file for file in SOURCE.rglob("*.py")}
    modules = {name.removesuffix(".__init__"): name for name in files}
    graph = {}
    for module, name in modules.items():
        targets = graph[module] = set()
        for node in ast.walk(ast.parse(files[name].read_text())):
            if isinstance(node, ast.ImportFrom):
                base = resolve_name("." * node.level + (node.module or ""), name.rpartition(".")[0])
                targets |= {part if (part := f"{base}.{alias.name}") in modules else base for alias in node.names}
            elif isinstance(node, ast.Import):
                targets |= {alias.name for alias in node.names}
        targets &= set(modules)
    return graph


def place(module):
    if module in ENTRY_POINTS:
        return -1, ""
    folder = module.split(".")[1]
    return (DEPTHS[folder], folder) if (SOURCE / "videopatchcore" / folder).is_dir() else (len(LAYERS), "")


def test_imports_point_down():
    graph = imports()
    assert "videopatchcore.engine.detector" in graph["videopatchcore.live.camera"]
    wrong = [
        (module, target)
        for module, targets in graph.items()
        for target in targets
        if place(target) != place(module) and place(target)[0] <= place(module)[0]
    ]
    assert wrong == []


def test_there_is_no_import_cycle():
    graph = imports()
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(graph)
