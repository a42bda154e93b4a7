# Snakemake reads this unasked. A failed job's log has the line that says what went wrong.
show-failed-logs: true
