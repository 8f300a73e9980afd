import pytest


@pytest.fixture
def vcf(tmp_path):
    return tmp_path / "calls.vcf"
