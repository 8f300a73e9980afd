"""Small VCFs to change or damage, and what reading one gives."""

import pytest
from vcf_writer import header, records

from hbdseg.errors import DataError
from hbdseg.genotypes.opening import open_genotypes

HEADER = header(["a", "b"], ["##fileformat=VCFv4.2"])
GOOD = "1 5 . A C . . . GT 0/1 1/1\n"
MANY = (header(["a", "b"]) + "".join(GOOD.replace("5", str(n)) for n in range(1, 3001)).replace(" ", "\t")).encode()


def read(path, **options):
    return records(open_genotypes(path), **options)


def refusal(path, **options):
    with pytest.raises(DataError) as caught:
        read(path, **options)
    assert str(caught.value).startswith(str(path)) and len(str(caught.value).splitlines()) == 1
    return str(caught.value)
