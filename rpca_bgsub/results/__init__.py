"""What a run leaves on disk: result folders, their outputs and reports, and the summary."""
