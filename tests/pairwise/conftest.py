import pytest

from mutatis.pairwise.hardware import Hardware


@pytest.fixture(params=["kernels", "device"])
def on(request, device):
    return Hardware.of(2, "cpu" if request.param == "kernels" else device)
