"""Fit cohorts that are as untidy as real files, with no options, and count the samples whose f_realised is wrong.

A sample is right within 0.015 plus a tenth of the truth. NA is wrong too, unless the scenario allows it.
"""

from dataclasses import replace

import pandas as pd
from harness import VCF, argument_parser, cohort, print_header, print_row, shrink

import hbdseg
from hbdseg.simulate.scoring import judge
from hbdseg.simulate.untidy import UNTIDY


def main() -> None:
    parser = argument_parser(__doc__, UNTIDY)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3], metavar="N", help="default: 1 2 3")
    arguments = parser.parse_args()
    print_header("Scenario", "Samples", "Wrong", "NA", "Worst error")
    for name in arguments.rows or UNTIDY:
        verdicts = []
        for seed in arguments.seeds:
            settings = replace(UNTIDY[name].settings, seed=seed)
            folder = cohort(arguments.work, shrink(settings) if arguments.tiny else settings)
            verdicts.append(judge(folder, hbdseg.fit(folder / VCF).samples, UNTIDY[name].may_be_na))
        table = pd.concat(verdicts)
        errors = (table.found - table.truth).dropna()
        worst = f"{max(errors, key=abs):+.3f}" if len(errors) else ""
        print_row(f"`{name}`", str(len(table)), str(table.wrong.sum()), str(table.found.isna().sum()), worst)


if __name__ == "__main__":
    main()
