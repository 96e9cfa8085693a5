from pathlib import Path

import nbformat
from nbclient import NotebookClient
from traitlets.config import Config

ROOT = Path(__file__).parents[2]


def test_the_notebook_stores_no_output_and_runs(tmp_path, monkeypatch):
    notebook = nbformat.read(ROOT / "examples/time_study.ipynb", as_version=4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs or cell.execution_count for cell in cells)

    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.delenv("MPLBACKEND", raising=False)
    no_ports = Config({"KernelManager": {"transport": "ipc", "ip": str(tmp_path / "k")}})
    resources = {"metadata": {"path": tmp_path}}
    NotebookClient(notebook, config=no_ports, resources=resources, startup_timeout=200).execute()

    outputs = [output for cell in cells for output in cell.outputs]
    assert "stream" not in {output.output_type for output in outputs}
    assert sum("image/png" in output.data for output in outputs) == 3
    assert any("labels was skipped" in output.data["text/plain"] for output in outputs)
