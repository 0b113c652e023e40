"""What a run of Snakemake shows: one progress display, then a short result or one error."""
