import re
import runpy

import pytest
from matplotlib.image import imread


@pytest.fixture
def run_demo(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", ["kqpath"])

    def run():
        runpy.run_module("kqpath", run_name="__main__")
        return capsys.readouterr().out

    return run


def test_demo_prints_a_certified_fit_and_draws_it(run_demo, tmp_path):
    output = run_demo()
    gap, promised = re.search(r"gap (\S+) \(promised: at most (\S+)\)", output).groups()
    assert abs(float(gap)) <= float(promised) < 1e-4
    assert "chosen by GACV" in output
    assert imread(tmp_path / "kqpath_demo.png").std() > 0.05


def test_demo_replaces_no_file(run_demo, tmp_path):
    (tmp_path / "kqpath_demo.png").write_text("mine")
    assert "Wrote kqpath_demo_2.png" in run_demo()
    assert (tmp_path / "kqpath_demo.png").read_text() == "mine"
    assert (tmp_path / "kqpath_demo_2.png").exists()
