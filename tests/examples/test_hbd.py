import numpy as np
import pytest

from examples.__main__ import main
from examples.hbd import SensitivityHbd, simulated_problem


def test_the_forward_gradient_agrees_with_the_models_own():
    problem = simulated_problem()
    theta, running = problem.random_starts(20, np.random.default_rng(0)), np.ones(20, bool)
    objective, gradient = SensitivityHbd(problem).evaluate_forward(theta, running)
    expected = problem.evaluate(theta, running)
    assert objective == pytest.approx(expected.objective, rel=1e-9)
    assert gradient == pytest.approx(expected.gradient, rel=1e-6)


@pytest.mark.parametrize("option", [[], ["--fisher"]])
def test_the_command_runs_all_four_examples(option, tmp_path, capsys):
    main(["--starts", "2", "--figure", str(tmp_path / "figure.svg"), *option])
    assert capsys.readouterr().out.count("Optima (") == 4
    assert "dichotomised" in (tmp_path / "figure.svg").read_text()
