"""What every long command needs: a run folder, a list of deals, workers and a progress bar."""
