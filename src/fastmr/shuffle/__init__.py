"""From a mapper's records to a reducer's: fold, sort, Hadoop's order, runs and their merge."""
