import re
import runpy

from matplotlib.image import imread


def test_demo_prints_a_certified_fit_draws_it_and_replaces_no_file(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", ["kqpath"])
    (tmp_path / "kqpath_demo.png").write_text("mine")
    runpy.run_module("kqpath", run_name="__main__")
    output = capsys.readouterr().out
    gap, promised = re.search(r"gap (\S+) \(promised: at most (\S+)\)", output).groups()
    assert abs(float(gap)) <= float(promised) < 1e-4
    assert "chosen by GACV" in output
    assert "Wrote kqpath_demo_2.png" in output
    assert imread(tmp_path / "kqpath_demo_2.png").std() > 0.05
    assert (tmp_path / "kqpath_demo.png").read_text() == "mine"
