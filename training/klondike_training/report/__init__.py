"""`write_report` and the plots: evaluations and training runs, compared on one page."""
