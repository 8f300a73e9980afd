rerun-incomplete: true # go on after a kill
show-failed-logs: true
