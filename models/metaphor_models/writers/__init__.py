"""Write the output of the tagger, in files that an interrupted run can resume."""
