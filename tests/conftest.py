import matplotlib.pyplot as plt
import pytest


@pytest.fixture
def offscreen():
    plt.switch_backend("agg")
    yield
    plt.close("all")
