"""Files that hbdseg can recognise but not read, each with the way to convert it."""

import re
import shlex
from pathlib import Path
from typing import NamedTuple, NoReturn

from hbdseg.errors import DataError
from hbdseg.genotypes.input_file import Format, InputFile


class _Kind(NamedTuple):
    what: str
    start: bytes | None  # a pattern for the first bytes, unpacked
    suffixes: str  # for a kind that its content does not always show
    remedy: str  # {file} is the file, and {prefix} is that without its suffix


_PGEN, _BED = "--make-pgen --out calls", "--make-bed --out calls"
_CALL = "call genotypes first, as with: bcftools mpileup -a AD -f REF.fa {file} | bcftools call -mv -Oz -o calls.vcf.gz"

# fmt: off
_KINDS = (
    _Kind("BGEN", rb".{16}bgen", ".bgen",
          "convert it with: plink2 --bgen {file} ref-first --sample {prefix}.sample " + _PGEN),
    _Kind("an Oxford .gen file", None, ".gen .impute2",
          "convert it with: plink2 --gen {file} ref-first --sample {prefix}.sample " + _PGEN),
    _Kind("an Oxford .haps file", None, ".haps",
          "convert it with: plink2 --haps {file} ref-first --sample {prefix}.sample " + _PGEN),
    _Kind("part of PLINK's transposed text", None, ".tped .tfam", "convert it with: plink --tfile {prefix} " + _BED),
    _Kind("PLINK's long format", None, ".lgen", "convert it with: plink --lfile {prefix} " + _BED),
    _Kind("a table of allele counts from PLINK", rb"FID\sIID\sPAT\sMAT\sSEX\sPHENOTYPE\s|CHR\tSNP\t\(C\)M\t", "",
          "give the .bed or .pgen from which it was made"),
    _Kind("ANCESTRYMAP text", None, ".ancestrymapgeno",
          "convert it with: convertf -p PARFILE, where PARFILE has outputformat: PACKEDANCESTRYMAP"),
    _Kind("a Beagle 3 file of likelihoods or of posteriors", rb"marker\s+alleleA\s+alleleB\s", "",
          "if they are likelihoods, rename the columns alleleA and alleleB to allele1 and allele2; else give a VCF"),
    _Kind("HapMap text", rb"rs#?\salleles\s", "",
          "convert it with TASSEL: run_pipeline.pl -h {file} -export calls -exportType VCF"),
    _Kind("an Illumina final report", rb"\[Header\]\s+GSGT", "",
          "export a .ped and .map instead, with GenomeStudio's PLINK Input Report plug-in"),
    _Kind("an Illumina GTC file", rb"gtc[\x01-\x09]", "",
          "convert it with: bcftools +gtc2vcf --bpm CHIP.bpm -f REF.fa {file} -Oz -o calls.vcf.gz"),
    _Kind("an array's raw intensities", rb"IDAT[\x01-\x09]\0", ".cel",
          "call genotypes with the array maker's software, and export a VCF"),
    _Kind("a file of aligned reads", rb"BAM\x01|CRAM[\x01-\x09]|@(HD|SQ)\t", "", _CALL),
    _Kind("FASTQ", rb"@[^\n]*\n[A-Za-z]+\r?(\n\+|\Z)", "",
          "align the reads and call genotypes first, as with bwa mem, bcftools mpileup and bcftools call"),
    _Kind("FASTA", rb">[^\n]*\n[A-Za-z-]+\r?(\n|\Z)", "", "it holds no genotypes, so give the VCF of a variant caller"),
    _Kind("GDS", rb"COREARRAY", "",
          "convert it in R with SeqArray::seqGDS2VCF or, if SNPRelate wrote it, SNPRelate::snpgdsGDS2BED"),
    _Kind("a Zarr store", None, ".zarr .vcz", "convert it with: vcztools view {file} -o calls.vcf"),
    _Kind("a Hail matrix table", None, ".mt", "convert it in Hail with hl.export_vcf"),
    _Kind("a tree sequence", rb"\x89KAS", "", "convert it with: tskit vcf {file} > calls.vcf"),
    _Kind("HDF5", rb"\x89HDF", "", "give the VCF from which it was made, or write one with allel.write_vcf"),
    _Kind("an index", rb"(TBI|CSI|BAI)\x01", "", "give the file that it belongs to"),
    _Kind("a spreadsheet", rb"\xd0\xcf\x11\xe0", ".xlsx .xls .ods",
          "save genotypes as a .ped and .map, or give a sheet of samples to --sample-sheet"),
    _Kind("a tar archive", rb".{257}ustar", "", "unpack it with: tar -xf {file}"),
    _Kind("UTF-16 text", rb"\xff\xfe|\xfe\xff", "", "convert it with: iconv -f UTF-16 -t UTF-8 {file} > calls.txt"),
)
# fmt: on


def _kind(path: Path, content: bytes) -> _Kind | None:
    if content.startswith(b"#"):  # a VCF, whatever its name
        return None
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    by_content = (kind for kind in _KINDS if kind.start and re.match(kind.start, content, re.DOTALL))
    return next(by_content, None) or next((kind for kind in _KINDS if suffix in kind.suffixes.split()), None)


def _advice(name: str, kind: _Kind) -> DataError:
    prefix = re.sub(r"\.\w+(\.gz)?$", "", name)
    remedy = kind.remedy.format(file=shlex.quote(name), prefix=shlex.quote(prefix))
    return DataError(f"{name}: is {kind.what}, which hbdseg does not read; {remedy}")


def _recognises(file: InputFile) -> bool:
    return bool(_kind(file.path, file.start.content) or file.start.unsupported_packing)


def _refuse(file: InputFile) -> NoReturn:
    if kind := _kind(file.path, file.start.content):
        raise _advice(file.name, kind)
    raise DataError(f"{file.name}: is packed with {file.start.unsupported_packing}; unpack it first")


def _refuse_folder(path: Path) -> None:
    if path.is_dir() and (kind := _kind(path, b"")):
        raise _advice(str(path), kind)


FORMAT = Format(recognises=_recognises, open=_refuse, find_main_file=_refuse_folder)
