"""A labelling job: a table, a state directory, and the people who label."""
