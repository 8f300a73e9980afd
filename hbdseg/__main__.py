from hbdseg.cli import run

run()
