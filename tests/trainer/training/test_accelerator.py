import pytest
import torch

from trainer.settings import Settings
from trainer.training import accelerator


@pytest.mark.parametrize(
    ("precision", "native", "expected"),
    [("auto", True, torch.bfloat16), ("auto", False, None), ("fp32", True, None), ("mixed", False, torch.bfloat16)],
)
def test_a_cpu_trains_in_bf16_by_default_only_if_it_has_it(precision, native, expected, monkeypatch):
    monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: True)
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": native})
    with accelerator.start(Settings(device="cpu", precision=precision), in_parallel=False) as where:
        assert where.mixed_type == expected
