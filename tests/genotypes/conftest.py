"""Ways to put a VCF's text into a file, a pipe or a BCF."""

import os
import threading

import pytest
from vcf_cases import HEADER, MANY
from vcf_writer import as_bcf, header


@pytest.fixture
def write(tmp_path):
    def write(content, start=HEADER, pack=bytes):
        """Bytes go in as they are; text is records, with spaces for tabs."""
        data = content if isinstance(content, bytes) else pack((start + content.replace(" ", "\t")).encode())
        (tmp_path / "calls").write_bytes(data)
        return tmp_path / "calls"

    return write


@pytest.fixture
def pipe(tmp_path):
    def feed(data):
        os.mkfifo(tmp_path / "pipe")
        threading.Thread(target=(tmp_path / "pipe").write_bytes, args=(data,), daemon=True).start()
        return tmp_path / "pipe"

    return feed


@pytest.fixture
def bcf(write, tmp_path):
    return as_bcf(write(MANY), tmp_path / "made.bcf").read_bytes()


@pytest.fixture(params=["text", "bcf"])
def either(request, write, tmp_path):
    """Records of the samples a and b, as text and as BCF."""

    def make(content):
        path = write(content, header(["a", "b"]))
        return path if request.param == "text" else as_bcf(path, tmp_path / "made.bcf")

    return make
